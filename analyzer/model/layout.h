/* The last step of folding: numbers what was selected as profile.h promises, and drops the rest. */
#pragma once

#include "analyzer/model/tally.h"

/* A profile in its final shape, but still with the tally's ids of functions and strings. */
struct draft {
    struct intern_table frames;
    VECTOR(struct calls) calls;
    VECTOR(uint32_t) rooted;    /* frames to keep though no stack has them */
    VECTOR(uint32_t) frameless; /* likewise functions */
};

void draft_deinit(struct draft *draft);

/* Fills the tally's profile. Its stacks must be at frames of the draft, or at 0 to be dropped. */
void lay_out(struct tally *tally, const struct draft *draft);
