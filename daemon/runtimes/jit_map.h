/*
 * Which generated code was where, and when. The daemon learns of new code ahead of the samples that
 * it is handling, so what that code replaces is kept until the samples have caught up.
 */
#pragma once

#include "daemon/core/frame.h"

struct placement {
    uint64_t start, end;
    uint64_t earliest, latest; /* it came at some moment between these */
    struct code *code;
};

/* Zeroed, it is empty. */
struct jit_map {
    void *tree; /* of the newest placements, which are disjoint */
    size_t count;
    VECTOR(struct replaced_placement) replaced;
};

void jit_map_deinit(struct jit_map *jit_map);

/* Takes over the code's reference. Whatever it overlaps is gone, whole, from its time on. */
void jit_map_add(struct jit_map *jit_map, struct placement placement);

/* NULL if there was none, or if `time` falls where two might have been there. */
const struct placement *jit_map_find(const struct jit_map *jit_map, uint64_t address,
                                     uint64_t time);

/* Promises that no earlier time will be asked about. */
void jit_map_advance(struct jit_map *jit_map, uint64_t time);
