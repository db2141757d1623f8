#include "objects/symbols/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>

#include "lib/base/vector.h"
#include "objects/symbols/demangler.h"

static const struct suffix {
    const char *word;
    enum body_kind kind;
    bool is_tag;
} suffixes[] = {
    {"cold", BODY_COLD, false},         {"part", BODY_PART, false},
    {"isra", BODY_WHOLE, false},        {"constprop", BODY_WHOLE, false},
    {"lto_priv", BODY_WHOLE, true},     {"llvm", BODY_WHOLE, true},
    {"localalias", BODY_WHOLE, false},  {"__uniq", BODY_WHOLE, true},
    {"specialized", BODY_WHOLE, false},
};

static const struct suffix *find_suffix(const char *word, const char *end)
{
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (strlen(suffixes[i].word) == (size_t)(end - word) &&
            memcmp(suffixes[i].word, word, end - word) == 0)
            return &suffixes[i];
    }
    return NULL;
}

/* The length less suffixes such as ".isra.0.cold". Others keep their number: "._omp_fn.1". */
static size_t stem_length(const char *name, enum body_kind *kind)
{
    const char *end = name + strnlen(name, MAX_NAME_LENGTH), *stem_end = end;

    *kind = BODY_WHOLE;
    for (const char *dot; (dot = memrchr(name, '.', end - name)) && dot > name; end = dot) {
        const struct suffix *suffix = find_suffix(dot + 1, end);

        if (!suffix && (dot + 1 == end || dot + 1 + strspn(dot + 1, "0123456789") != end))
            break;
        if (suffix && suffix->kind > *kind)
            *kind = suffix->kind;
        /* A bare number tells static functions of one name apart. */
        if (suffix || dot == strchr(name, '.'))
            stem_end = dot;
    }
    return stem_end - name;
}

struct linker_name linker_name_parse(const char *linker_name)
{
    struct linker_name parts = {0};

    parts.stem_length = stem_length(linker_name, &parts.kind);

    const char *start = linker_name + parts.stem_length;
    if (*start != '.' || parts.stem_length == MAX_NAME_LENGTH)
        return parts;

    const char *end = strchrnul(start + 1, '.');
    const struct suffix *first = find_suffix(start + 1, end);
    if (first && !first->is_tag)
        return parts;
    if (first && *end)
        end += 1 + strspn(end + 1, "0123456789");
    parts.tag_length = end - start;
    parts.tag_is_unique = first;
    return parts;
}

bool has_internal_linkage(const char *mangled)
{
    if (mangled[1] != 'Z' || rust_hash_of(mangled))
        return false;
    if (memmem(mangled, strnlen(mangled, MAX_NAME_LENGTH), "_GLOBAL__N", strlen("_GLOBAL__N")))
        return true;

    /* An L precedes the name, after any namespaces. A lambda's name holds its function's. */
    const char *end = mangled + strnlen(mangled, MAX_NAME_LENGTH);
    for (const char *at = mangled; (at = memchr(at, 'Z', end - at));) {
        at += 1 + (at[1] == 'N');
        for (char *name; at < end && isdigit((unsigned char)*at);) {
            size_t length = strtoul(at, &name, 10);

            at = name < end && length < (size_t)(end - name) ? name + length : end;
        }
        if (at < end && at[0] == 'L' && isdigit((unsigned char)at[1]))
            return true;
    }
    return false;
}

const char *rust_hash_of(const char *linker_name)
{
    enum body_kind kind;
    size_t length = stem_length(linker_name, &kind), size = strlen("17h0123456789abcdefE");

    if (length <= size || strncmp(linker_name, "_ZN", 3) != 0)
        return NULL;

    const char *hash = linker_name + length - size;
    return strncmp(hash, "17h", 3) == 0 && strspn(hash + 3, "0123456789abcdef") == 16 ? hash + 3
                                                                                      : NULL;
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
    /* Rust's older names are valid C++ ones too. */
    char *rust = demangler_run_rust(mangled);
    if (rust)
        return rust;

    AUTO_FREE char *cpp = demangler_run_cpp(mangled);
    if (!cpp)
        return copy_string(mangled);
    simplify_cpp(cpp);

    /* It calls the plain destructor, so one name for both would double the count. */
    bool deletes = strstr(mangled, "D0") && strchr(cpp, '~') &&
                   is_gnu_v3_mangled_dtor(mangled) == gnu_v3_deleting_dtor;
    return format_string("%s%s", cpp, deletes ? " [deleting]" : "");
}
