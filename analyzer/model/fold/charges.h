/* Charges each stack to its innermost function that is mine, and notes what that was spent on. */
#pragma once

#include "analyzer/model/fold/draft.h"

/* Whether a frame is kept by --mine, and as what. */
enum ownership {
    OWNS_NOTHING,
    OWNS_AS_BODY,    /* a real function of mine, or a marker at the root, such as [truncated] */
    OWNS_AS_INLINED, /* inlined into one of mine */
    OWNS_AS_GUEST, /* inlined into foreign code, so it is kept even where inlined frames are not */
};

/* The ownership of each of the tally's frames, to be freed. */
uint8_t *find_owning_frames(const struct draft *draft);

/*
 * Fills the profile's charges from the draft's stacks, which must be selected and still at the
 * tally's frames. `shown_as` gives the function that each of mine is charged as.
 */
void charge_stacks(struct draft *draft, const uint8_t *ownership, const uint32_t *shown_as);
