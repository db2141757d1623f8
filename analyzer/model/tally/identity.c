#include "analyzer/model/tally/identity.h"

#include <ctype.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "analyzer/model/names/names.h"
#include "analyzer/model/tally/tally.h"

enum {
    NAMED_SHARERS = 3
};

typedef VECTOR(char) text_buffer;

void identities_deinit(struct identities *identities)
{
    intern_deinit(&identities->function_ids);
    intern_deinit(&identities->family_ids);
    memo_deinit(&identities->by_spelling);
    bytes_deinit(&identities->spelling);
    vector_deinit(&identities->families);
    vector_deinit(&identities->family_of);
}

static const char *folder_and_name(const char *path)
{
    const char *name = strrchr(path, '/');
    const char *folder = name ? memrchr(path, '/', name - path) : NULL;

    return folder ? folder + 1 : path;
}

/* Without "." and "..", judged by the text alone. */
static char *normal_path(const char *path)
{
    AUTO_FREE char *copy = copy_string(path);
    char *normal = allocate(strlen(path) + 2, 1), *end = normal;

    for (char *rest = copy, *part; (part = strsep(&rest, "/"));) {
        if (strcmp(part, "..") == 0)
            end = memrchr(normal, '/', end - normal) ?: normal;
        else if (*part && strcmp(part, ".") != 0)
            end = stpcpy(stpcpy(end, "/"), part);
    }
    *end = '\0';
    return normal;
}

/*
 * Compilers reach one header by many paths, and names in Rust and Go hold their package. That
 * leaves scripts, and sources of C and C++.
 */
static bool has_telling_path(const struct trace_function *function)
{
    const char *extension = strrchr(basename(function->file), '.');

    return function->kind != TRACE_NATIVE ||
           (extension && tolower((unsigned char)extension[1]) == 'c');
}

static void add_text(struct tally *tally, text_buffer *text, const char *raw)
{
    const char *printable = tally_text(tally, raw);

    vector_append(text, printable, strlen(printable));
}

/* No name is more likely than another to be the one that ran, so none stands alone. */
static void name_shared_code(struct tally *tally, struct function *defined,
                             const struct trace_function *function)
{
    AUTO_FREE char *all = format_string("%s\n%s", function->name, function->shared_with);
    text_buffer shown = {0}, list = {0};
    size_t count = 0;

    for (char *rest = all, *name; (name = strsep(&rest, "\n")); count++) {
        if (count < NAMED_SHARERS) {
            add_text(tally, &shown, count ? " | " : "");
            add_text(tally, &shown, name);
        }
        add_text(tally, &list, name);
        vector_push(&list, rest ? '\n' : '\0');
    }
    vector_push(&shown, '\0');

    AUTO_FREE char *more =
        count > NAMED_SHARERS ? format_string(" | %zu more", count - NAMED_SHARERS) : NULL;
    defined->name =
        string_pool_keep(tally->pool, format_string("%s%s" SHARED_CODE, shown.items, more ?: ""));
    defined->sharers = string_pool_keep(tally->pool, list.items);
    tally->label_bytes += list.count;
    vector_deinit(&shown);
}

static void define(struct tally *tally, const struct trace_function *function)
{
    struct function defined = {
        .kind = function->kind,
        .name = tally_text(tally, function->name),
        .module = tally_text(tally, function->module),
        .object = tally_text(tally, function->object),
        .file = tally_text(tally, function->file),
        .line = function->line,
        .variant = tally_text(tally, function->variant),
        .sharers = "",
        .package = tally_text(tally, function->package ?: ""),
        .coverage.refusal = "",
    };

    if (*function->shared_with)
        name_shared_code(tally, &defined, function);
    if (tally->functions.count && !*defined.name)
        defined.name = "[no name]";
    defined.short_name = defined.name;
    name_function(tally->pool, &defined);
    tally->label_bytes += strlen(defined.label);
    vector_push(&tally->functions, defined);
}

static uint32_t find_family(struct tally *tally, const struct trace_function *function,
                            const char *path)
{
    uint32_t key[] = {
        function->kind,
        tally_string(tally, function->name),
        tally_string(tally, function->module),
        tally_string(tally, function->object),
        tally_string(tally, folder_and_name(path)),
        tally_string(tally, function->variant[0] == '#' ? "" : function->variant),
        tally_string(tally, function->shared_with),
    };

    return intern(&tally->identities.family_ids, key, sizeof(key), NULL);
}

static void notice_member(struct family *family, uint32_t function, uint32_t run)
{
    family->are_distinct |= family->run == run && family->latest != function;
    family->latest = function;
    family->run = run;
}

static uint32_t identify(struct tally *tally, const struct trace_function *given)
{
    struct identities *identities = &tally->identities;
    struct trace_function function = *given;

    function.variant = function.variant ?: "";
    function.shared_with = function.shared_with ?: "";

    /* Their modules are the language's own, in which a name is unique. */
    bool is_placed = function.kind != TRACE_BEAM && function.kind != TRACE_HASKELL;
    AUTO_FREE char *path = normal_path(is_placed ? function.file : "");
    uint32_t family = find_family(tally, &function, path);
    uint32_t key[] = {family, tally_string(tally, has_telling_path(&function) ? path : ""),
                      is_placed ? function.line : 0, tally_string(tally, function.variant)};
    bool added;
    uint32_t id = intern(&identities->function_ids, key, sizeof(key), &added);

    tally->work_left -= (int64_t)strlen(function.file);
    if (family == identities->families.count)
        vector_push(&identities->families, (struct family){.first = id, .latest = id});
    if (added) {
        define(tally, &function);
        vector_push(&identities->family_of, family);
    }
    return id;
}

/* Each of many files defines the same functions, in the same words. */
uint32_t tally_function(struct tally *tally, const struct trace_function *function)
{
    struct identities *identities = &tally->identities;
    const char *texts[] = {function->name, function->module,        function->object,
                           function->file, function->variant ?: "", function->shared_with ?: ""};
    uint32_t numbers[] = {function->kind, function->line};
    bool is_new;

    identities->spelling.count = 0;
    bytes_add(&identities->spelling, numbers, sizeof(numbers));
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        bytes_add_string(&identities->spelling, texts[i]);
    tally->work_left -= (int64_t)identities->spelling.count;

    XXH128_hash_t digest = XXH3_128bits(identities->spelling.items, identities->spelling.count);
    uint32_t *id = memo_at(&identities->by_spelling, &digest, &is_new);
    if (is_new)
        *id = identify(tally, function);
    notice_member(&identities->families.items[identities->family_of.items[*id]], *id, tally->run);
    return *id;
}

uint32_t identity_of(const struct identities *identities, uint32_t function)
{
    const struct family *family =
        &identities->families.items[identities->family_of.items[function]];

    return family->are_distinct ? function : family->first;
}
