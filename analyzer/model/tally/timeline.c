#include "analyzer/model/tally/timeline.h"

#include <sys/param.h>

enum {
    OVERVIEW_BUCKETS = 400,
    SECONDS_BUCKETS = 4096,
    OVERVIEW_CELLS = 400000,
    SECONDS_CELLS = 1000000,
    MAX_SPREAD = 8000000, /* parts of long waits added at one width; it bounds the time taken */
};

struct cell_key {
    uint64_t bucket, stack;
};

void timeline_builder_init(struct timeline_builder *builder, enum timeline_kind kind)
{
    *builder = (struct timeline_builder){.first = UINT64_MAX};
    if (kind != TIMELINE_NONE) {
        builder->width = kind == TIMELINE_SECONDS ? SECOND : MILLISECOND;
        builder->max_buckets = kind == TIMELINE_SECONDS ? SECONDS_BUCKETS : OVERVIEW_BUCKETS;
        builder->max_cells = kind == TIMELINE_SECONDS ? SECONDS_CELLS : OVERVIEW_CELLS;
    }
}

void timeline_builder_deinit(struct timeline_builder *builder)
{
    intern_deinit(&builder->keys);
    vector_deinit(&builder->weights);
}

static void add_to_cell(struct timeline_builder *builder, struct cell_key key,
                        const struct weight *weight)
{
    uint32_t cell = intern(&builder->keys, &key, sizeof(key), NULL);

    vector_resize(&builder->weights, intern_count(&builder->keys));
    weight_add(&builder->weights.items[cell], weight);
    builder->first = MIN(builder->first, key.bucket);
    builder->last = MAX(builder->last, key.bucket);
}

static void widen(struct timeline_builder *builder, uint64_t factor)
{
    struct timeline_builder wider = {factor * builder->width, builder->max_buckets,
                                     builder->max_cells, .first = UINT64_MAX};

    for (uint32_t cell = 0; cell < builder->weights.count; cell++) {
        const struct cell_key *key = intern_key(&builder->keys, cell, NULL);

        add_to_cell(&wider, (struct cell_key){key->bucket / factor, key->stack},
                    &builder->weights.items[cell]);
    }
    timeline_builder_deinit(builder);
    *builder = wider;
}

static void make_room(struct timeline_builder *builder, uint64_t since, uint64_t until)
{
    uint64_t first = MIN(builder->first, since / builder->width);
    uint64_t last = MAX(builder->last, until / builder->width);
    uint64_t factor = 1;

    while (last / factor - first / factor >= builder->max_buckets)
        factor *= 2;
    /* Two buckets may straddle a boundary that no width removes. */
    if (factor == 1 && last - first > 1 &&
        (builder->weights.count >= builder->max_cells || builder->spread > MAX_SPREAD))
        factor = 2;
    if (factor > 1)
        widen(builder, factor);
}

void timeline_add(struct timeline_builder *builder, uint32_t stack, uint64_t since, uint64_t until,
                  const struct weight *weight)
{
    struct weight left = *weight;

    make_room(builder, since, until);

    uint64_t bucket = since / builder->width;
    for (; (bucket + 1) * builder->width < until; bucket++) {
        uint64_t edge = (bucket + 1) * builder->width;
        struct weight part = {.amount = MIN(edge - since, left.amount)};

        part.waiting = MIN(part.amount, left.waiting);
        add_to_cell(builder, (struct cell_key){bucket, stack}, &part);
        left.amount -= part.amount;
        left.waiting -= part.waiting;
        builder->spread++;
        since = edge;
    }
    add_to_cell(builder, (struct cell_key){bucket, stack}, &left);
}

static int compare_cells(const void *left, const void *right)
{
    const struct timeline_cell *first = left, *second = right;

    return COMPARE(first->bucket, second->bucket)   ?:
           COMPARE(first->thread, second->thread) ?: COMPARE(first->node, second->node);
}

void timeline_finish(const struct timeline_builder *builder, const struct stack *placed,
                     struct pass_divider divider, struct timeline *timeline)
{
    if (!builder->weights.count)
        return;
    timeline->start = builder->first * builder->width;
    timeline->width = builder->width;
    timeline->bucket_count = builder->last - builder->first + 1;
    for (uint32_t id = 0; id < builder->weights.count; id++) {
        const struct cell_key *key = intern_key(&builder->keys, id, NULL);
        const struct stack *stack = &placed[key->stack];

        if (stack->node)
            vector_push(
                &timeline->cells,
                (struct timeline_cell){key->bucket - builder->first, stack->thread, stack->node,
                                       weight_per_pass(builder->weights.items[id], &divider)});
    }
    vector_sort(&timeline->cells, compare_cells);

    struct timeline_cell *cells = timeline->cells.items;
    size_t count = 0;
    vector_each (cell, &timeline->cells) {
        if (count && compare_cells(&cells[count - 1], cell) == 0)
            weight_add(&cells[count - 1].weight, &cell->weight);
        else
            cells[count++] = *cell;
    }
    timeline->cells.count = count;
}
