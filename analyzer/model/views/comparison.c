#include "analyzer/model/views/comparison.h"

#include <math.h>

/* Ever looser ways to recognise a function in another build. */
enum likeness {
    LIKENESS_EXACT,
    LIKENESS_FILE,   /* it moved within its file */
    LIKENESS_MODULE, /* the object was renamed or moved */
    LIKENESS_NAME,   /* and with it the module, where that is the object's name */
    LIKENESS_STEM,   /* the compiler cloned it differently; or it is a thread with another id */
    LIKENESS_COUNT,
};

struct side {
    const struct profile *profile;
    struct graph graph;
    uint32_t *partners; /* by function: the same one on the other side, or 0 */
    const struct graph_row **rows;
};

/* The functions of one identity, on each side. */
struct candidates {
    VECTOR(const struct function *) sides[2];
};

static size_t stem_length(const struct function *function)
{
    static const char *const suffixes[] = {".constprop", ".isra",   ".part",  ".lto_priv",
                                           ".llvm.",     " [clone", " (pid ", " (thread "};
    size_t length = strlen(function->name);

    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *found = strstr(function->name, suffixes[i]);

        if (found && (size_t)(found - function->name) < length)
            length = found - function->name;
    }
    return length;
}

static char *identity(const struct function *function, enum likeness likeness)
{
    size_t length = likeness == LIKENESS_STEM ? stem_length(function) : strlen(function->name);
    bool module_counts = likeness <= LIKENESS_MODULE || has_language_module(function->kind);
    bool variant_counts =
        likeness == LIKENESS_EXACT || (likeness <= LIKENESS_NAME && function->variant[0] != '#');

    return format_string(
        "%d\n%.*s\n%s\n%s\n%s\n%s\n%u", function->kind == TRACE_KERNEL, (int)length, function->name,
        module_counts ? function->module : "", likeness <= LIKENESS_FILE ? function->object : "",
        likeness <= LIKENESS_FILE ? function->file : "", variant_counts ? function->variant : "",
        likeness == LIKENESS_EXACT ? function->line : 0);
}

static int compare_lines(const void *left, const void *right)
{
    return COMPARE((*(const struct function *const *)left)->line,
                   (*(const struct function *const *)right)->line);
}

/* Edits move the namesakes of one file, but seldom change their order. */
static bool pair_in_order(struct candidates *candidates)
{
    if (candidates->sides[0].count != candidates->sides[1].count)
        return false;
    for (int side = 0; side < 2; side++) {
        vector_sort(&candidates->sides[side], compare_lines);

        const struct function **items = candidates->sides[side].items;
        for (size_t i = 1; i < candidates->sides[side].count; i++) {
            if (items[i]->line == items[i - 1]->line || strcmp(items[i]->file, items[0]->file) != 0)
                return false;
        }
    }
    return true;
}

/* Pairs the functions, not yet paired, whose identity leaves no doubt. */
static void match_functions(struct side sides[2], enum likeness likeness)
{
    struct intern_table identities = {0};
    VECTOR(struct candidates) candidates = {0};

    for (int side = 0; side < 2; side++) {
        for (uint32_t id = 1; id < sides[side].profile->functions.count; id++) {
            const struct function *function = &sides[side].profile->functions.items[id];

            if (sides[side].partners[id])
                continue;

            AUTO_FREE char *key = identity(function, likeness);
            uint32_t index = intern_string(&identities, key, NULL);
            vector_resize(&candidates, intern_count(&identities));
            vector_push(&candidates.items[index].sides[side], function);
        }
    }
    vector_each (alike, &candidates) {
        for (size_t i = pair_in_order(alike) ? alike->sides[0].count : 0; i-- > 0;) {
            uint32_t now = alike->sides[0].items[i] - sides[0].profile->functions.items;
            uint32_t base = alike->sides[1].items[i] - sides[1].profile->functions.items;

            sides[0].partners[now] = base;
            sides[1].partners[base] = now;
        }
        vector_deinit(&alike->sides[0]);
        vector_deinit(&alike->sides[1]);
    }
    intern_deinit(&identities);
    vector_deinit(&candidates);
}

/* Infinite if a side does not say how many samples it has: even its zeros are then uncertain. */
static double critical_value_for(const struct side sides[2], uint64_t tests)
{
    return isfinite(sides[0].graph.weight.variance + sides[1].graph.weight.variance)
               ? critical_value(tests)
               : INFINITY;
}

static struct change change_between(struct weight base, struct weight now, double critical)
{
    struct change change = {
        base, now, (double)now.amount - (double)base.amount,
        isinf(critical) ? INFINITY : critical * sqrt(base.variance + now.variance), false};

    change.significant = fabs(change.difference) > change.margin;
    return change;
}

static bool share_changed(const struct change *part, const struct change *whole, double critical)
{
    double base = (double)whole->base.amount, now = (double)whole->now.amount;
    double difference = (double)part->now.amount / now - (double)part->base.amount / base;
    double share = ((double)part->now.amount + (double)part->base.amount) / (now + base);
    double variance = whole->base.variance / (base * base) + whole->now.variance / (now * now);

    return fabs(difference) > critical * sqrt(share * (1 - share) * variance);
}

static void add_row(struct comparison *comparison, const struct side sides[2], uint32_t function,
                    uint32_t base_function)
{
    const uint32_t ids[] = {function, base_function};
    struct graph_row rows[2] = {0};

    if (!sides[0].rows[function] && !sides[1].rows[base_function])
        return;
    for (int side = 0; side < 2; side++) {
        rows[side].calls = no_counted_calls(sides[side].profile, ids[side], 0);
        if (sides[side].rows[ids[side]])
            rows[side] = *sides[side].rows[ids[side]];
    }
    vector_push(&comparison->rows, (struct comparison_row){
                                       .function = function,
                                       .base_function = base_function,
                                       .label = rows[0].label ? rows[0].label : rows[1].label,
                                       .own = {.base = rows[1].own, .now = rows[0].own},
                                       .total = {.base = rows[1].total, .now = rows[0].total},
                                       .calls = rows[0].calls,
                                       .base_calls = rows[1].calls,
                                   });
}

static void compare_functions(struct comparison *comparison, const struct side sides[2])
{
    for (uint32_t id = 1; id < sides[0].profile->functions.count; id++)
        add_row(comparison, sides, id, sides[0].partners[id]);
    for (uint32_t id = 1; id < sides[1].profile->functions.count; id++) {
        if (!sides[1].partners[id])
            add_row(comparison, sides, 0, id);
    }

    /* Each row is two tests, and the whole is one more. */
    double critical = critical_value_for(sides, 2 * comparison->rows.count + 1);
    comparison->whole = change_between(sides[1].graph.weight, sides[0].graph.weight, critical);
    vector_each (row, &comparison->rows) {
        row->own = change_between(row->own.base, row->own.now, critical);
        row->total = change_between(row->total.base, row->total.now, critical);
        comparison->shares_changed |= share_changed(&row->own, &comparison->whole, critical) ||
                                      share_changed(&row->total, &comparison->whole, critical);
    }
}

static void compare_nodes(struct comparison *comparison, const struct side sides[2])
{
    const struct profile *profile = sides[0].profile, *base = sides[1].profile;
    AUTO_FREE uint32_t *partners = allocate(base->nodes.count, sizeof(*partners));
    AUTO_FREE struct weight *base_totals = allocate(profile->nodes.count, sizeof(*base_totals));
    struct intern_table children = {0};

    /* Siblings have different functions, so the ids are those of the nodes. */
    vector_each (node, &profile->nodes)
        intern(&children, (uint32_t[]){node->parent, node->function}, 2 * sizeof(uint32_t), NULL);
    for (uint32_t id = 1; id < base->nodes.count;) {
        const struct node *node = &base->nodes.items[id];
        uint32_t key[] = {partners[node->parent], sides[1].partners[node->function]};

        if (key[1] && intern_find(&children, key, sizeof(key), &partners[id])) {
            base_totals[partners[id++]] = *node->total;
        } else {
            comparison->vanished += node->total->amount;
            id = node->end;
        }
    }
    intern_deinit(&children);

    double critical = critical_value_for(sides, profile->nodes.count);
    base_totals[0] = *profile_weight(base);
    comparison->nodes = allocate(profile->nodes.count, sizeof(*comparison->nodes));
    for (size_t id = 0; id < profile->nodes.count; id++)
        comparison->nodes[id] =
            change_between(base_totals[id], *profile->nodes.items[id].total, critical);
}

static double size_of_change(const struct comparison_row *row, enum sort_key key)
{
    if (key != SORT_CALLS)
        return fabs(key == SORT_TOTAL ? row->total.difference : row->own.difference);
    if (!calls_are_exact(row->calls) || !calls_are_exact(row->base_calls))
        return 0;
    return fabs((double)row->calls.count - (double)row->base_calls.count);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    enum sort_key keys[] = {*(const enum sort_key *)context, SORT_OWN, SORT_TOTAL, SORT_CALLS};
    const struct comparison_row *first = left, *second = right;
    int order = 0;

    for (size_t i = 0; i < COUNT_OF(keys) && !order && keys[0] != SORT_NAME; i++)
        order = COMPARE(size_of_change(second, keys[i]), size_of_change(first, keys[i]));
    return order ?: strcmp(first->label, second->label);
}

void comparison_init(struct comparison *comparison, const struct profile *profile,
                     const struct profile *base, enum sort_key key)
{
    struct side sides[] = {{.profile = profile}, {.profile = base}};

    *comparison = (struct comparison){.base = base};
    for (struct side *side = sides; side < sides + 2; side++) {
        graph_init_rows(&side->graph, side->profile, 0);
        side->partners = allocate(side->profile->functions.count, sizeof(*side->partners));
        side->rows = allocate(side->profile->functions.count, sizeof(*side->rows));
        vector_each (row, &side->graph.rows)
            side->rows[row->function] = row;
    }
    for (int likeness = 0; likeness < LIKENESS_COUNT; likeness++)
        match_functions(sides, likeness);
    compare_functions(comparison, sides);
    compare_nodes(comparison, sides);
    if (comparison->rows.count)
        qsort_r(comparison->rows.items, comparison->rows.count, sizeof(struct comparison_row),
                compare_rows, &key);
    for (struct side *side = sides; side < sides + 2; side++) {
        graph_deinit(&side->graph);
        free(side->partners);
        free(side->rows);
    }
}

void comparison_deinit(struct comparison *comparison)
{
    vector_deinit(&comparison->rows);
    free(comparison->nodes);
}
