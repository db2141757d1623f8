/* Evaluates the DWARF expressions of call frame information. */
#pragma once

#include "daemon/core/capture.h"

enum {
    EXPRESSION_MAX_DEPTH = 32,
    EXPRESSION_MAX_STEPS = 256,
};

/* What a frame's rule may look at. */
struct frame_view {
    const struct capture *capture;
    const struct registers *registers;
    uint64_t bias;
    uint64_t cfa;
    bool cfa_known;
    uint64_t missing; /* set to the address of a read that failed */
};

/* Reads a little-endian integer of 1 to 8 bytes. */
static inline bool frame_view_read(struct frame_view *view, uint64_t address, size_t size,
                                   uint64_t *value)
{
    uint64_t read = 0;

    if (!capture_read(view->capture, address, &read, size)) {
        view->missing = address;
        return false;
    }
    *value = read;
    return true;
}

/* The number that the expression computes. Its stack starts with the CFA, once that is known. */
bool expression_evaluate(struct cursor expression, struct frame_view *view, uint64_t *result);
