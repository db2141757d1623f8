/* Gathers a timeline in bounded memory: when it has too many buckets or cells, buckets double. */
#pragma once

#include "analyzer/model/profile.h"
#include "analyzer/model/selection.h"

struct timeline_builder {
    uint64_t width, max_buckets, max_cells; /* 0: no timeline is wanted */
    uint64_t first, last;                   /* buckets, counted from the Unix epoch */
    uint64_t spread;
    struct intern_table keys;
    VECTOR(struct weight) weights;
};

void timeline_builder_init(struct timeline_builder *builder, enum timeline_kind kind);
void timeline_builder_deinit(struct timeline_builder *builder);

/* Spreads a time evenly from `since` to `until`, which may be equal. */
void timeline_add(struct timeline_builder *builder, uint32_t stack, uint64_t since, uint64_t until,
                  const struct weight *weight);

/* `placed` gives the thread and node that each stack became; node 0 drops it. */
void timeline_finish(const struct timeline_builder *builder, const struct stack *placed,
                     struct pass_divider divider, struct timeline *timeline);
