#include "lib/origin/language.h"

#include <ctype.h>

#include "lib/base/pattern.h"
#include "lib/base/text.h"

#define IDENTIFIER "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Not the end of an arrow. */
static bool closes_angle(const char *name, const char *at)
{
    return *at == '>' && (at == name || at[-1] != '-');
}

/* GCC and LLVM call a function's copies "sort.part.0", which is no Go name. */
static bool is_copy_suffix(const char *suffix)
{
    static const char *const words[] = {"cold",       "constprop", "isra", "llvm",
                                        "localalias", "lto_priv",  "part", "_omp_fn",
                                        "resolver",   "__uniq"};
    size_t length = strcspn(suffix, ".");

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strlen(words[i]) == length && text_starts_with(suffix, words[i]))
            return true;
    }
    return isdigit((unsigned char)*suffix);
}

static enum language language_of_name(const char *name)
{
    const char *dot = strchr(name, '.'), *scope = strstr(name, "::");

    if (!scope)
        return dot && dot < name + strcspn(name, " (<") && !is_copy_suffix(dot + 1) ? LANGUAGE_GO
                                                                                    : LANGUAGE_C;
    if (*name == '<')
        return LANGUAGE_RUST;

    /* Only C++ names have parameters; in Rust's, a bracket opens only within a type. */
    int depth = 0;
    for (const char *next = name; *next; next++) {
        depth += (*next == '<') - closes_angle(name, next);
        if ((*next == '(' && !depth) || text_starts_with(next, "::operator"))
            return LANGUAGE_C;
    }
    return text_starts_with(name, "std::__") || text_starts_with(name, "__gnu_") ? LANGUAGE_C
                                                                                 : LANGUAGE_RUST;
}

enum language language_of(const struct trace_function *function)
{
    const char *extension = strrchr(basename(function->file), '.') ?: "";

    if (function->kind == TRACE_BEAM)
        return LANGUAGE_BEAM;
    if (function->kind == TRACE_HASKELL)
        return LANGUAGE_HASKELL;
    if (function->kind == TRACE_PYTHON)
        return LANGUAGE_PYTHON;
    if (function->kind == TRACE_JAVA)
        return LANGUAGE_JAVA;
    if (function->kind == TRACE_JAVASCRIPT)
        return LANGUAGE_JAVASCRIPT;
    if (function->kind == TRACE_UNNAMED)
        return LANGUAGE_C;
    if (function->kind != TRACE_NATIVE)
        return LANGUAGE_JIT;
    if (strcmp(extension, ".rs") == 0)
        return LANGUAGE_RUST;
    if (strcmp(extension, ".go") == 0)
        return LANGUAGE_GO;

    /* Go's assembly and generated wrappers have other files. */
    enum language guess = language_of_name(function->name);
    bool is_c_file = *function->file && *function->file != '<' && strcmp(extension, ".s") != 0;
    return is_c_file ? LANGUAGE_C : guess;
}

/* The crate that a path or a type starts with. */
static char *crate_at(const char *text)
{
    static const char *const openings[] = {"<", "&", "*", "[", "(", "mut ", "const ", "dyn "};

    for (size_t i = 0; i < COUNT_OF(openings);) {
        bool opens = text_starts_with(text, openings[i]);

        text += opens ? strlen(openings[i]) : 0;
        i = opens ? 0 : i + 1;
    }

    size_t length = strspn(text, IDENTIFIER);
    return format_string("%.*s", text_starts_with(text + length, "::") ? (int)length : 0, text);
}

static const char *find_trait(const char *name)
{
    int depth = 0;

    for (const char *next = name; *name == '<' && *next; next++) {
        depth += (*next == '<') - closes_angle(name, next);
        if (!depth)
            break;
        if (depth == 1 && text_starts_with(next, " as "))
            return next + strlen(" as ");
    }
    return "";
}

/* "example.org/a/b.(*T[c/d.E]).F" is in example.org/a/b. */
static char *go_package(const char *name)
{
    size_t plain = strcspn(name, "([ ");
    const char *last = memrchr(name, '/', plain) ?: name, *dot = strchr(last, '.');
    bool is_generated = text_starts_with(name, "type:") || text_starts_with(name, "type..");

    return is_generated ? copy_string("type")
                        : format_string("%.*s", dot ? (int)(dot - name) : 0, name);
}

struct namespaces namespaces_of(const struct trace_function *function, enum language language)
{
    const char *module = language & (LANGUAGE_C | LANGUAGE_SCRIPT) ? "" : function->module;

    if (language == LANGUAGE_RUST)
        return (struct namespaces){crate_at(function->name), crate_at(find_trait(function->name))};
    if (language == LANGUAGE_GO)
        return (struct namespaces){go_package(function->name), copy_string("")};
    return (struct namespaces){copy_string(elixir_module(module) ?: module), copy_string("")};
}

void namespaces_deinit(struct namespaces *namespaces)
{
    free(namespaces->first);
    free(namespaces->second);
}
