/* Numbered things, to be sorted by weight. */
#pragma once

#include <stdint.h>

#include "lib/base/vector.h"

struct ranked {
    uint32_t id;
    uint64_t weight;
};

typedef VECTOR(struct ranked) ranking;

/* For vector_sort. Equal weights go by id, so that a conversion always gives the same bytes. */
static inline int heaviest_first(const void *left, const void *right)
{
    const struct ranked *one = left, *other = right;

    return one->weight != other->weight ? COMPARE(other->weight, one->weight)
                                        : COMPARE(one->id, other->id);
}
