#include "lib/origin/origin.h"

#include <ctype.h>

#include "lib/origin/rule_table.h"

struct verdict {
    const struct rule *rule; /* NULL if none matched */
    const char *namespace;
};

static const struct rule *earlier(const struct rule *first, const struct rule *second)
{
    return !first || (second && second < first) ? second : first;
}

/*
 * A Rust method is written in its type's crate or in its trait's. So it is mine if either is,
 * unless its file says otherwise, as for a trait's default method.
 */
static const char *choose_namespace(struct origin_rules *rules, struct question question,
                                    const struct namespaces *namespaces, bool is_foreign)
{
    const char *both[] = {namespaces->first, namespaces->second};

    for (size_t i = 0; i < COUNT_OF(both); i++) {
        if (*both[i] && !first_rule(rules, question, FIELD_NAMESPACE, both[i]) != is_foreign)
            return both[i];
    }
    return *both[0] ? both[0] : both[1];
}

static struct verdict judge(struct origin_rules *rules, const struct trace_function *function,
                            enum language language, const struct namespaces *namespaces)
{
    const char *package = function->package ?: "";
    struct question question = {language, .may_guess = *function->file != '/' && !*package};
    const struct rule *by_file = first_rule(rules, question, FIELD_FILE, function->file);
    const char *namespace = choose_namespace(rules, question, namespaces, by_file);
    const struct rule *matches[] = {
        first_rule(rules, question, FIELD_FOLDER, function->file),
        first_rule(rules, question, FIELD_OBJECT, function->object),
        first_rule(rules, question, FIELD_NAMESPACE, namespace),
        first_rule(rules, question, FIELD_PACKAGE, package),
        first_rule(rules, question, FIELD_NAME, function->name),
    };
    struct verdict verdict = {by_file, namespace};

    for (size_t i = 0; i < COUNT_OF(matches); i++)
        verdict.rule = earlier(verdict.rule, matches[i]);
    return verdict;
}

/* "containers-0.6.4.1-inplace" is containers. */
static char *without_version(const char *package)
{
    const char *dash = package;

    while ((dash = strchr(dash, '-')) && !isdigit((unsigned char)dash[1]))
        dash++;
    return format_string("%.*s", (int)(dash ? (size_t)(dash - package) : strlen(package)), package);
}

/* The name that a path starts with: "numpy", "six" for six.py, or npm's "@scope/name". */
static char *first_name(const char *path)
{
    size_t length = strcspn(path, "/");

    if (*path == '@' && path[length])
        length += 1 + strcspn(path + length + 1, "/");
    return format_string("%.*s", (int)(path[length] ? length : strcspn(path, ".")), path);
}

static char *package_of(const struct trace_function *function, enum language language,
                        struct verdict verdict)
{
    const struct rule *rule = verdict.rule;
    const char *package = function->package ?: "";

    if ((language & (LANGUAGE_RUST | LANGUAGE_GO)) && *verdict.namespace)
        return copy_string(verdict.namespace);
    if (*package && strcmp(package, "main") != 0)
        return without_version(package);
    if (rule && rule->field == FIELD_FOLDER)
        return first_name(after_folder(rule, function->file));
    if (rule && rule->package)
        return copy_string(rule->package);
    if (language == LANGUAGE_BEAM)
        return first_name(verdict.namespace);
    if (language == LANGUAGE_JAVA && *function->object != '/' && strchr(function->module, '.'))
        return format_string("%.*s", (int)(strrchr(function->module, '.') - function->module),
                             function->module);

    /* Code that a runtime made has no object, so a script stands for itself. */
    return copy_string(*function->object == '[' && *function->file ? basename(function->file)
                                                                   : basename(function->object));
}

/* What `cargo install` or `go install` built is in a package folder itself. */
static bool names_the_program(const char *package, const char *object)
{
    const char *name = basename(package), *program = basename(object);

    for (; *name && *program; name++, program++) {
        bool both_join = strchr("-_", *name) && strchr("-_", *program);

        if (!both_join && tolower((unsigned char)*name) != tolower((unsigned char)*program))
            return false;
    }
    return !*name && (!*program || strcmp(program, "-exe") == 0);
}

enum origin origin_of(struct origin_rules *rules, const struct trace_function *function,
                      char **package)
{
    if (function->kind == TRACE_KERNEL || function->kind == TRACE_MARKER) {
        if (package)
            *package = copy_string(function->object);
        return function->kind == TRACE_KERNEL ? ORIGIN_KERNEL : ORIGIN_NONE;
    }

    enum language language = language_of(function);
    CLEANUP(namespaces_deinit) struct namespaces namespaces = namespaces_of(function, language);
    struct verdict verdict = judge(rules, function, language, &namespaces);
    enum origin origin = verdict.rule ? verdict.rule->origin : ORIGIN_MINE;
    char *name = package_of(function, language, verdict);

    if (origin == ORIGIN_PACKAGE && (language & (LANGUAGE_RUST | LANGUAGE_GO | LANGUAGE_HASKELL)) &&
        *name && names_the_program(name, function->object))
        origin = ORIGIN_MINE;
    if (package)
        *package = name;
    else
        free(name);
    return origin;
}

bool origin_has_package_folder(struct origin_rules *rules, const char *path)
{
    return first_rule(rules, (struct question){LANGUAGE_C, false}, FIELD_FOLDER, path);
}
