#include "analyzer/model/names/names.h"

#include <fnmatch.h>

#include "analyzer/model/names/short_names.h"
#include "lib/base/pattern.h"
#include "lib/base/text.h"

static bool is_bare_atom(const char *text)
{
    static const char *const reserved[] = {
        "after", "and",   "andalso", "band",   "begin",   "bnot", "bor", "bsl",  "bsr", "bxor",
        "case",  "catch", "cond",    "div",    "else",    "end",  "fun", "if",   "let", "maybe",
        "not",   "of",    "or",      "orelse", "receive", "rem",  "try", "when", "xor"};

    if (*text < 'a' || *text > 'z' ||
        text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@")])
        return false;
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        if (strcmp(text, reserved[i]) == 0)
            return false;
    }
    return true;
}

char *quote(const char *text, char mark)
{
    char *quoted = reallocate(NULL, 2 * strlen(text) + 3, 1), *end = quoted;

    *end++ = mark;
    while (*text) {
        size_t plain = strcspn(text, (char[]){mark, '\\', 0});

        end = mempcpy(end, text, plain);
        text += plain;
        if (*text) {
            *end++ = '\\';
            *end++ = *text++;
        }
    }
    *end++ = mark;
    *end = '\0';
    return quoted;
}

char *erlang_atom(const char *text)
{
    return is_bare_atom(text) ? copy_string(text) : quote(text, '\'');
}

char *split_arity(const char *name, int *arity)
{
    const char *slash = strrchr(name, '/');
    uint64_t number;
    bool has_arity = slash && parse_count(slash + 1, UINT8_MAX, &number);

    *arity = has_arity ? (int)number : -1;
    return has_arity ? format_string("%.*s", (int)(slash - name), name) : copy_string(name);
}

static char *beam_label(const struct function *function)
{
    int arity;
    AUTO_FREE char *name = split_arity(function->name, &arity);
    AUTO_FREE char *module_atom = erlang_atom(function->module);
    AUTO_FREE char *name_atom = erlang_atom(name);

    return format_string("%s:%s%s", module_atom, name_atom, function->name + strlen(name));
}

void name_function(struct string_pool *strings, struct function *function)
{
    const char *name = function->short_name, *module = function->module;

    function->label = function->frame_name = name;
    function->qualifier = "";
    if (function->kind == TRACE_KERNEL)
        function->frame_name = string_pool_keep(strings, format_string("%s" KERNEL_SUFFIX, name));
    if (!*module || function->kind == TRACE_UNNAMED || function->role != ROLE_CODE)
        return;

    if (function->kind == TRACE_BEAM)
        function->label = function->frame_name = string_pool_keep(strings, beam_label(function));
    else if (has_language_module(function->kind))
        function->label = function->frame_name = string_pool_keep(
            strings,
            format_string("%s%c%s", module, function->kind == TRACE_JAVASCRIPT ? ':' : '.', name));
    else
        function->label = string_pool_keep(strings, format_string("%s:%s", module, name));
}

static char *object_name(const struct function *function)
{
    return copy_string(basename(function->object));
}

static char *source_path(const struct function *function)
{
    return copy_string(function->file);
}

static char *object_path(const struct function *function)
{
    return copy_string(function->object);
}

static char *first_line(const struct function *function)
{
    return function->line ? format_string("line %u", function->line) : copy_string("");
}

static char *variant(const struct function *function)
{
    return copy_string(function->variant);
}

/* What may tell functions of one label apart, the most helpful first. Each is to be freed. */
static char *(*const details[])(const struct function *) = {object_name, source_path, object_path,
                                                            first_line, variant};

static int compare_labels(const void *left, const void *right)
{
    const struct function *first = *(struct function *const *)left;
    const struct function *second = *(struct function *const *)right;
    int order = strcmp(first->label, second->label);

    return order ? order : COMPARE(first, second);
}

/* Among functions of one label, adds `detail` if it tells any apart; or a number if it is NULL. */
static void qualify(struct profile *profile, struct function **same, size_t count,
                    char *(*detail)(const struct function *))
{
    AUTO_FREE char *first = detail ? detail(same[0]) : NULL;
    bool differs = !detail;

    for (size_t i = 1; i < count && !differs; i++) {
        AUTO_FREE char *text = detail(same[i]);

        differs = strcmp(first, text) != 0;
    }
    for (size_t i = !detail; i < count && differs; i++) {
        struct function *function = same[i];
        size_t stem = strlen(function->label) - strlen(function->qualifier);
        AUTO_FREE char *text = detail ? detail(function) : format_string("%zu", i + 1);

        if (!*text)
            continue;
        function->label = profile_keep(profile, format_string("%s (%s)", function->label, text));
        function->qualifier = function->label + stem;
    }
}

static void mark_namesakes(struct profile *profile)
{
    CLEANUP(intern_deinit) struct intern_table names = {0};
    AUTO_FREE struct function **firsts = allocate(profile->functions.count, sizeof(*firsts));

    vector_each (function, &profile->functions) {
        AUTO_FREE char *key = format_string("%s\n%s", function->object, function->frame_name);
        struct function **first = &firsts[intern_string(&names, key, NULL)];

        if (*first)
            (*first)->has_namesake = function->has_namesake = true;
        *first = function;
    }
}

/* Other tools know the kernel's frames by their suffix. */
static const char *label_as_frame(struct profile *profile, const struct function *function)
{
    const char *label = function->label;

    if (function->kind != TRACE_KERNEL)
        return label;
    if (text_starts_with(label, KERNEL_OBJECT ":"))
        label += strlen(KERNEL_OBJECT ":");
    return profile_keep(profile, format_string("%s" KERNEL_SUFFIX, label));
}

void make_labels_unique(struct profile *profile)
{
    VECTOR(struct function *) sorted = {0};
    bool shared = true;

    mark_namesakes(profile);
    for (size_t id = 1; id < profile->functions.count; id++)
        vector_push(&sorted, &profile->functions.items[id]);
    for (size_t round = 0; shared; round++) {
        shared = false;
        vector_sort(&sorted, compare_labels);
        for (size_t first = 0, end = 1; first < sorted.count; first = end++) {
            while (end < sorted.count &&
                   strcmp(sorted.items[first]->label, sorted.items[end]->label) == 0)
                end++;
            if (end - first > 1) {
                qualify(profile, sorted.items + first, end - first,
                        round < COUNT_OF(details) ? details[round] : NULL);
                shared = true;
            }
        }
    }
    vector_deinit(&sorted);
    vector_each (function, &profile->functions)
        function->unique_frame_name = label_as_frame(profile, function);
}

/* Whether the text is the function's label and then qualifiers that are all true of it. */
static bool is_qualified_label(const struct function *function, const char *label, const char *text)
{
    size_t stem = strlen(label);

    if (strncmp(text, label, stem) != 0)
        return false;
    text += stem;
    for (size_t i = 0; i < COUNT_OF(details) && *text; i++) {
        AUTO_FREE char *detail = details[i](function);
        AUTO_FREE char *qualifier = format_string(" (%s)", detail);

        if (strncmp(text, qualifier, strlen(qualifier)) == 0)
            text += strlen(qualifier);
    }
    return !*text;
}

static bool is_qualified_kernel_frame(const struct function *function, const char *text)
{
    const char *suffix = function->kind == TRACE_KERNEL ? strstr(text, KERNEL_SUFFIX) : NULL;

    if (!suffix || suffix[strlen(KERNEL_SUFFIX)])
        return false;

    AUTO_FREE char *bare = format_string("%.*s", (int)(suffix - text), text);
    return is_qualified_label(function, function->name, bare) ||
           is_qualified_label(function, function->label, bare);
}

/* Only a glob with brackets can need more than the shortest spelling. */
static bool matches_shortened(const struct function *function, const char *glob)
{
    unsigned count = !may_be_shortened(function) ? 0 : strpbrk(glob, "<([") ? NAME_DETAILS : 1;

    for (unsigned detail = 0; detail < count; detail++) {
        AUTO_FREE char *name = name_in_detail(function->name, detail);
        AUTO_FREE char *label = format_string("%s:%s", function->module, name);

        if (pattern_matches_function(glob, name, function->module, function->object) ||
            is_qualified_label(function, label, glob))
            return true;
    }
    return false;
}

/* A relative glob may start at any folder. The slash before an arity makes no path. */
static bool matches_source_path(const struct function *function, const char *glob)
{
    const char *slash = strchr(glob, '/');

    if (!slash || !slash[1 + strspn(slash + 1, "0123456789")] || !*function->file)
        return false;

    AUTO_FREE char *anywhere = format_string("*/%s", glob);
    return fnmatch(glob, function->file, 0) == 0 || fnmatch(anywhere, function->file, 0) == 0;
}

/* Java's classes are mostly written without their package. */
static bool matches_simple_class(const struct function *function, const char *glob)
{
    const char *dot = strrchr(function->module, '.');

    if (function->kind != TRACE_JAVA || !dot || !strchr(glob, '.'))
        return false;

    AUTO_FREE char *spelling = format_string("%s.%s", dot + 1, function->name);
    return fnmatch(glob, spelling, 0) == 0;
}

bool function_matches(const struct function *function, const char *glob)
{
    const char *shown = function->frame_name;

    /* A name copied from a report matches too, however its language writes it. */
    return pattern_matches_function(glob, function->name, function->module, function->object) ||
           pattern_matches_any(glob, function->sharers, function->module, function->object) ||
           strcmp(glob, shown) == 0 || is_qualified_label(function, function->label, glob) ||
           is_qualified_kernel_frame(function, glob) || matches_shortened(function, glob) ||
           matches_source_path(function, glob) || matches_simple_class(function, glob) ||
           (shown != function->name && strpbrk(glob, ".:") && fnmatch(glob, shown, 0) == 0);
}

bool is_folded_count(const char *word)
{
    static const char digits[] = "0123456789";
    const char *end = word + strspn(word, digits), *fraction = end + (*end == '.');

    return end > word && !fraction[strspn(fraction, digits)];
}
