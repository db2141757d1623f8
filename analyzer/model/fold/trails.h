/* Names places of the tally by functions of mine, for waits and stalls. */
#pragma once

#include "analyzer/model/fold/draft.h"

struct trails {
    struct draft *draft;
    const uint32_t *shown_as; /* by function, as fold.c shows it */
    uint32_t *owners;         /* by frame: the innermost one that is mine, or a cost centre; or 0 */
    bool has_owners;
};

void trails_init(struct trails *trails, struct draft *draft, const uint8_t *ownership,
                 const uint32_t *shown_as);
void trails_deinit(struct trails *trails);

/* Each keeps its functions in the profile. Where a stack has none of mine, they take any. */
uint32_t trails_function(const struct trails *trails, uint32_t frame);
struct trail trails_follow(const struct trails *trails, uint32_t frame);
