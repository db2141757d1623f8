#include "analyzer/model/fold/mine.h"

#include "analyzer/model/fold/source_roots.h"
#include "lib/base/text.h"

/* What a root says of a function, from the least to the most. */
enum claim {
    CLAIM_NONE,
    CLAIM_PROJECT, /* it was built from there, so the rules decide */
    CLAIM_SOURCE,  /* it is written there */
};

struct claims {
    struct origin_rules *rules;
    source_roots roots;
    bool *used; /* by root */
    struct intern_table places;
    VECTOR(enum claim) by_place; /* for each place, one for each root */
};

static enum claim claim_of(struct origin_rules *rules, const struct source_root *root,
                           const struct function *function)
{
    const char *below = path_below_root(root, function->file);
    const char *object = path_below_root(root, function->object);

    if (below)
        return origin_has_package_folder(rules, below) ? CLAIM_PROJECT : CLAIM_SOURCE;
    if (object && !*object)
        return CLAIM_SOURCE;

    AUTO_FREE char *copy = find_copy_in_root(root, function->file);
    return copy || (object && *function->file != '/') ? CLAIM_PROJECT : CLAIM_NONE;
}

/* One for each root. They take system calls, so each file of each object is asked about once. */
static const enum claim *claims_on(struct claims *claims, const struct function *function)
{
    const char *key[] = {function->file, function->object};
    bool added;
    size_t place = intern(&claims->places, key, sizeof(key), &added);

    for (size_t i = 0; i < claims->roots.count && added; i++)
        vector_push(&claims->by_place, claim_of(claims->rules, &claims->roots.items[i], function));
    return &claims->by_place.items[place * claims->roots.count];
}

/*
 * A root that names a library does not adopt what others' code was compiled into it. Nor does `lib`
 * adopt Elixir's own lib/enum.ex.
 */
static bool stays_foreign(struct origin_rules *rules, const struct source_root *root,
                          const struct function *function, struct trace_function traced)
{
    bool has_its_file = path_below_root(root, function->file);

    if (has_its_file && *function->file == '/')
        return false;

    /* A name says only that it is some system library's, which is no news in one. */
    if (strstr(basename(function->object), ".so") && function->origin == ORIGIN_SYSTEM &&
        !has_its_file)
        traced.name = "";
    traced.object = "";

    enum origin origin = origin_of(rules, &traced, NULL);
    return has_its_file ? origin == ORIGIN_SYSTEM : origin != ORIGIN_MINE;
}

static enum origin apply_roots(struct claims *claims, const struct function *function,
                               const struct trace_function *traced)
{
    const enum claim *each = claims_on(claims, function);
    bool was_mine = function->origin == ORIGIN_MINE, any_includes = false;
    bool included = false, excluded = false;

    for (size_t i = 0; i < claims->roots.count; i++) {
        const struct source_root *root = &claims->roots.items[i];
        bool claimed = each[i] == CLAIM_SOURCE
                           ? !stays_foreign(claims->rules, root, function, *traced)
                           : each[i] == CLAIM_PROJECT && was_mine;

        claims->used[i] |= claimed;
        any_includes |= !root->excludes;
        included |= claimed && !root->excludes;
        excluded |= claimed && root->excludes;
    }
    if ((any_includes ? included : was_mine) && !excluded)
        return ORIGIN_MINE;
    return was_mine ? ORIGIN_PACKAGE : function->origin;
}

/* GHC links its run-time system into each program, under names such as `evacuate`. */
static void find_haskell_runtime(struct draft *draft)
{
    CLEANUP(intern_deinit) struct intern_table objects = {0};
    uint32_t id;

    vector_each (function, &draft->functions) {
        if (function->kind == TRACE_HASKELL)
            intern_string(&objects, function->object, NULL);
    }
    vector_each (function, &draft->functions) {
        if (function->kind <= TRACE_UNNAMED &&
            (!*function->file || strstr(function->file, "rts/")) &&
            intern_find(&objects, function->object, strlen(function->object), &id)) {
            function->origin = ORIGIN_SYSTEM;
            function->package = "rts";
        }
    }
}

static struct trace_function as_traced(const struct function *function)
{
    return (struct trace_function){function->kind,   function->name, function->module,
                                   function->object, function->file, .package = function->package};
}

static void warn_of_unused_roots(struct draft *draft, const struct claims *claims)
{
    for (size_t i = 0; i < claims->roots.count; i++) {
        AUTO_FREE char *shown = text_printable(claims->roots.items[i].given);

        if (!claims->used[i])
            profile_warn(draft->profile,
                         "--source-root '%s' holds no function of the profile; --format json "
                         "gives each one's file and object.",
                         shown);
    }
}

void decide_origins(struct draft *draft)
{
    CLEANUP(origin_rules_destroy) struct origin_rules *rules = origin_rules_create();
    struct claims claims = {rules, .roots = source_roots_resolve(&draft->selection->source_roots)};
    AUTO_FREE bool *used = claims.used = allocate(claims.roots.count, sizeof(*used));

    vector_each (function, &draft->functions) {
        struct trace_function traced = as_traced(function);
        char *package;

        function->origin = origin_of(rules, &traced, &package);
        function->package = profile_keep(draft->profile, package);
    }
    find_haskell_runtime(draft);
    for (size_t id = 0; id < draft->functions.count && claims.roots.count; id++) {
        struct function *function = &draft->functions.items[id];
        struct trace_function traced = as_traced(&draft->tally->functions.items[id]);

        if (function->origin != ORIGIN_NONE && function->origin != ORIGIN_KERNEL)
            function->origin = apply_roots(&claims, function, &traced);
    }
    warn_of_unused_roots(draft, &claims);
    source_roots_deinit(&claims.roots);
    intern_deinit(&claims.places);
    vector_deinit(&claims.by_place);
}
