/*
 * Which generated code was where, and when. The daemon learns of new code ahead of the samples that
 * it is handling, so what that code replaces is kept until the samples have caught up.
 */
#pragma once

#include "daemon/symbols/code.h"

struct placement {
    uint64_t start, end;
    uint64_t earliest, latest; /* it came at some moment between these */
    struct code *code;
};

/* Zeroed, it is empty. */
struct timeline {
    void *tree; /* of the newest placements, which are disjoint */
    size_t count;
    VECTOR(struct replaced_placement) replaced;
};

void timeline_deinit(struct timeline *timeline);

/* Takes over the code's reference. Whatever it overlaps is gone, whole, from its time on. */
void timeline_add(struct timeline *timeline, struct placement placement);

/* NULL if there was none, or if `time` falls where two might have been there. */
const struct placement *timeline_find(const struct timeline *timeline, uint64_t address,
                                      uint64_t time);

/* Promises that no earlier time will be asked about. */
void timeline_advance(struct timeline *timeline, uint64_t time);
