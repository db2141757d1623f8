/* A level's total over time, in few enough points to draw. */
#pragma once

#include "analyzer/model/profile.h"

/* Zeroed, it is empty. */
struct curve_builder {
    curve points;
    uint64_t spacing;
    uint64_t total;
    VECTOR(uint64_t) parts; /* of the total, by recording */
};

void curve_builder_deinit(struct curve_builder *builder);

/* The recording is about to state its level anew. */
void curve_restart(struct curve_builder *builder, uint32_t recording);
void curve_change(struct curve_builder *builder, uint32_t recording, uint64_t amount,
                  bool is_released);

/* Notes the total so far as that of `time`. */
void curve_mark(struct curve_builder *builder, uint64_t time);
