#include "daemon/symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "lib/base/vector.h"

enum {
    MAX_NAME = 16 * 1024
};

static const struct suffix {
    const char *word;
    enum body_kind kind;
} suffixes[] = {
    {"cold", BODY_COLD},        {"part", BODY_PART},      {"isra", BODY_WHOLE},
    {"constprop", BODY_WHOLE},  {"lto_priv", BODY_WHOLE}, {"llvm", BODY_WHOLE},
    {"localalias", BODY_WHOLE}, {"__uniq", BODY_WHOLE},   {"specialized", BODY_WHOLE},
};

/* The length without suffixes such as ".isra.0.cold"; a bare number tells like-named statics apart.
 */
static size_t stem_length(const char *name, enum body_kind *kind)
{
    size_t length = strnlen(name, MAX_NAME);

    *kind = BODY_WHOLE;
    for (const char *dot; (dot = memrchr(name, '.', length)) && dot > name; length = dot - name) {
        const char *word = dot + 1;
        size_t word_length = name + length - word;
        bool known = word_length && strspn(word, "0123456789") == word_length;

        for (size_t i = 0; i < COUNT_OF(suffixes) && !known; i++) {
            known = strlen(suffixes[i].word) == word_length &&
                    memcmp(suffixes[i].word, word, word_length) == 0;
            if (known && suffixes[i].kind > *kind)
                *kind = suffixes[i].kind;
        }
        if (!known)
            break;
    }
    return length;
}

enum body_kind body_kind_of(const char *linker_name)
{
    enum body_kind kind;

    stem_length(linker_name, &kind);
    return kind;
}

struct output {
    jmp_buf too_long;
    size_t length;
    char text[MAX_NAME + 1];
};

/* Back references let a short name grow exponentially, and libiberty has no way to say "stop". */
static void append(const char *text, size_t length, void *context)
{
    struct output *output = context;

    if (length > MAX_NAME - output->length)
        longjmp(output->too_long, 1);
    memcpy(output->text + output->length, text, length);
    output->length += length;
    output->text[output->length] = '\0';
}

typedef int demangler(const char *, int, demangle_callbackref, void *);

static bool run(demangler *language, const char *name, int options, struct output *output)
{
    output->length = 0;
    if (setjmp(output->too_long))
        return false;
    return language(name, options, append, output) && output->length;
}

/* The end of the template arguments that `text` is inside of, or NULL. */
static char *closing_bracket(char *text)
{
    for (int depth = 1; *text; text++) {
        depth += (*text == '<') - (*text == '>');
        if (!depth)
            return text;
    }
    return NULL;
}

static void cut(char *from, const char *to)
{
    memmove(from, to, strlen(to) + 1);
}

static void replace_by_shorter(char *text, const char *old, const char *new)
{
    for (char *at = text; (at = strstr(at, old));)
        cut(mempcpy(at, new, strlen(new)), at + strlen(old));
}

/* Drops a template's last argument where it is the one that nobody writes. */
static void drop_default_argument(char *text, const char *start)
{
    for (char *at = text; (at = strstr(at, start));) {
        char *end = closing_bracket(at + strlen(start));

        if (end && end[1] == '>')
            cut(at, end + 1);
        else
            at++;
    }
}

static void simplify_cpp(char *text)
{
    /* In the order that they come off the end of an argument list. */
    static const char *const defaults[] = {
        ", std::allocator<",
        ", std::char_traits<",
        ", std::default_delete<",
    };

    replace_by_shorter(text, "> >", ">>");
    replace_by_shorter(text, "[abi:cxx11]", "");
    replace_by_shorter(text, "std::__cxx11::", "std::");
    replace_by_shorter(text, "std::__1::", "std::");
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        drop_default_argument(text, defaults[i]);
    replace_by_shorter(text, "std::basic_string<char>", "std::string");
    replace_by_shorter(text, "std::basic_string_view<char>", "std::string_view");
}

char *demangle(const char *linker_name)
{
    enum body_kind kind;
    char *stem = format_string("%.*s", (int)stem_length(linker_name, &kind), linker_name);

    if (!is_mangled(stem))
        return stem;

    AUTO_FREE char *mangled = stem;
    AUTO_FREE struct output *output = reallocate(NULL, 1, sizeof(*output));
    /* Rust's older names are valid C++ ones too. */
    if (run(rust_demangle_callback, mangled, 0, output))
        return copy_string(output->text);
    if (!run(cplus_demangle_v3_callback, mangled, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP, output))
        return copy_string(mangled);
    simplify_cpp(output->text);

    /* It calls the plain destructor, so one name for both would double the count. */
    bool deletes = strstr(mangled, "D0") && is_gnu_v3_mangled_dtor(mangled) == gnu_v3_deleting_dtor;
    return format_string("%s%s", output->text, deletes ? " [deleting]" : "");
}
