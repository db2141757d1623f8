#include "analyzer/model/views/graph.h"

struct graph_builder {
    struct graph *graph;
    const struct profile *profile;
    uint32_t group;
    bool with_edges;
    uint32_t *row_plus_one; /* by function */
    struct intern_table edge_ids;
    VECTOR(uint32_t) open_until; /* by row: the end of its outermost frame on the current stack */
    VECTOR(uint32_t) edge_open_until;
};

struct call_count no_counted_calls(const struct profile *profile, uint32_t function, uint32_t group)
{
    const struct coverage *coverage = &profile->functions.items[function].coverage;
    bool partial = coverage->partial;

    if (group)
        partial = (partial && !coverage->exact_by_process) ||
                  profile->functions.items[group].coverage.partial;
    return (struct call_count){coverage->counted && !partial, 0, coverage->counted && partial};
}

static uint32_t row_of(struct graph_builder *builder, uint32_t function)
{
    const struct function *defined = &builder->profile->functions.items[function];

    if (!builder->row_plus_one[function]) {
        struct call_count calls = no_counted_calls(builder->profile, function, builder->group);

        vector_push(&builder->graph->rows,
                    (struct graph_row){function, defined->label, .calls = calls});
        vector_push(&builder->open_until, 0);
        builder->row_plus_one[function] = builder->graph->rows.count;
    }
    return builder->row_plus_one[function] - 1;
}

static struct graph_edge *edge_of(struct graph_builder *builder, uint32_t caller, uint32_t callee)
{
    uint32_t key[] = {caller, callee};
    bool added;
    uint32_t id = intern(&builder->edge_ids, key, sizeof(key), &added);

    if (added)
        vector_push(&builder->graph->edges,
                    (struct graph_edge){.caller = caller, .callee = callee});
    return &builder->graph->edges.items[id];
}

static void add_edge(struct graph_builder *builder, uint32_t caller, uint32_t id, bool is_outermost)
{
    const struct node *node = &builder->profile->nodes.items[id];
    struct graph_edge *edge = edge_of(builder, caller, node->function);

    weight_add(&edge->own, node->own);
    vector_resize(&builder->edge_open_until, builder->graph->edges.count);

    uint32_t *edge_open = &builder->edge_open_until.items[edge - builder->graph->edges.items];
    if (id >= *edge_open) {
        *edge_open = node->end;
        edge->on_stack += node->total->amount;
    }
    if (is_outermost)
        weight_add(&edge->total, node->total);
}

static void add_nodes(struct graph_builder *builder, uint32_t root)
{
    const struct node *nodes = builder->profile->nodes.items;

    for (uint32_t id = root + 1; id < nodes[root].end; id++) {
        const struct node *node = &nodes[id];
        uint32_t row_id = row_of(builder, node->function);
        struct graph_row *row = &builder->graph->rows.items[row_id];
        bool is_outermost = id >= builder->open_until.items[row_id];

        weight_add(&row->own, node->own);
        if (is_outermost) {
            builder->open_until.items[row_id] = node->end;
            weight_add(&row->total, node->total);
        }
        if (builder->with_edges)
            add_edge(builder, node->parent == root ? 0 : nodes[node->parent].function, id,
                     is_outermost);
    }
}

static void add_edge_calls(struct graph_builder *builder, uint32_t caller, uint32_t callee,
                           uint64_t count)
{
    struct call_count *calls = &edge_of(builder, caller, callee)->calls;

    calls->known = true;
    calls->count += count;
    if (caller)
        row_of(builder, caller);
}

static void add_calls(struct graph_builder *builder)
{
    const struct profile *profile = builder->profile;
    const struct calls *end = profile->calls.items + profile->calls.count;
    uint64_t unattributed = 0;

    /* A function's whole count comes first, then its parts by caller. */
    vector_each (calls, &profile->calls) {
        if (builder->group && calls->group != builder->group)
            continue;

        uint32_t row_id = row_of(builder, calls->function);
        struct call_count *row_calls = &builder->graph->rows.items[row_id].calls;
        if (calls->caller) {
            add_edge_calls(builder, calls->caller, calls->function, calls->count);
            unattributed -= unattributed < calls->count ? unattributed : calls->count;
        } else {
            row_calls->known = true;
            row_calls->count += calls->count;
            builder->graph->rows.items[row_id].calls_in_passes += calls->in_passes;
            builder->graph->calls.count += calls->count;
            unattributed = calls->count;
        }

        const struct calls *next = calls + 1;
        if (next < end && next->group == calls->group && next->function == calls->function)
            continue;
        if (unattributed && profile->has_callers)
            add_edge_calls(builder, 0, calls->function, unattributed);
        unattributed = 0;
    }
}

static int compare_edges(const void *left, const void *right)
{
    const struct graph_edge *first = left, *second = right;

    return COMPARE(first->callee, second->callee) ?: COMPARE(first->caller, second->caller);
}

static void build(struct graph *graph, const struct profile *profile, uint32_t root,
                  bool with_edges)
{
    AUTO_FREE uint32_t *row_plus_one = allocate(profile->functions.count, sizeof(*row_plus_one));
    struct graph_builder builder = {graph, profile, profile->nodes.items[root].function, with_edges,
                                    .row_plus_one = row_plus_one};

    *graph = (struct graph){*profile->nodes.items[root].total, .calls.known = profile->has_calls};
    vector_reserve(&builder.open_until, 1);
    vector_reserve(&graph->rows, 1);
    add_nodes(&builder, root);
    if (profile->calls.count)
        add_calls(&builder);
    vector_each (row, &graph->rows)
        graph->calls.partial |= row->calls.partial;
    graph->calls.partial |= profile->functions.items[builder.group].coverage.partial;
    graph->calls.known &= graph->calls.count || !graph->calls.partial;
    vector_sort(&graph->edges, compare_edges);
    graph_sort(graph, SORT_DEFAULT);
    intern_deinit(&builder.edge_ids);
    vector_deinit(&builder.open_until);
    vector_deinit(&builder.edge_open_until);
}

void graph_init(struct graph *graph, const struct profile *profile, uint32_t root)
{
    build(graph, profile, root, true);
}

void graph_init_rows(struct graph *graph, const struct profile *profile, uint32_t root)
{
    build(graph, profile, root, false);
}

void graph_deinit(struct graph *graph)
{
    vector_deinit(&graph->rows);
    vector_deinit(&graph->edges);
}

void graph_keep_charges(struct graph *graph, const struct profile *profile)
{
    AUTO_FREE size_t *row_plus_one = allocate(profile->functions.count, sizeof(*row_plus_one));
    size_t count = 0;

    vector_each (row, &graph->rows)
        row_plus_one[row->function] = row - graph->rows.items + 1;
    vector_each (charge, &profile->charges) {
        const char *label = profile->functions.items[charge->function].label;

        if (!row_plus_one[charge->function]) {
            vector_push(&graph->rows,
                        (struct graph_row){charge->function, *label ? label : OTHER_FUNCTION,
                                           .total = charge->weight});
            row_plus_one[charge->function] = graph->rows.count;
        }
        graph->rows.items[row_plus_one[charge->function] - 1].charge = charge;
    }
    vector_each (row, &graph->rows) {
        row->own = row->charge ? row->charge->weight : (struct weight){0};
        if (row->charge || profile->functions.items[row->function].origin == ORIGIN_MINE)
            graph->rows.items[count++] = *row;
    }
    graph->rows.count = count;
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct graph_row *first = left, *second = right;
    enum sort_key key = *(const enum sort_key *)context;
    int own = COMPARE(second->own.amount, first->own.amount);
    int total = COMPARE(second->total.amount, first->total.amount);
    int calls = COMPARE(second->calls.count, first->calls.count);
    int chosen = key == SORT_NAME    ? strcmp(first->label, second->label)
                 : key == SORT_TOTAL ? total
                 : key == SORT_CALLS ? calls
                                     : own;

    return chosen ?: own ?: total ?: calls ?: COMPARE(first->function, second->function);
}

void graph_sort(struct graph *graph, enum sort_key key)
{
    if (graph->rows.count)
        qsort_r(graph->rows.items, graph->rows.count, sizeof(struct graph_row), compare_rows, &key);
}

const struct graph_edge *graph_find_edge(const struct graph *graph, uint32_t caller,
                                         uint32_t callee)
{
    struct graph_edge wanted = {.caller = caller, .callee = callee};

    return graph->edges.count ? bsearch(&wanted, graph->edges.items, graph->edges.count,
                                        sizeof(wanted), compare_edges)
                              : NULL;
}

bool amount_per_call(const struct profile *profile, const struct graph_row *row, double *amount)
{
    uint64_t body_amount = row->charge ? row->charge->body_amount
                                       : profile->functions.items[row->function].body_amount;

    /* With no sample in it, the amount is too small to have been seen, not zero. */
    if (!row->calls.count || row->calls.partial || !body_amount)
        return false;
    *amount = (double)body_amount * (double)profile->passes / (double)row->calls_in_passes;
    return true;
}
