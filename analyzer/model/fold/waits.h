/* Sums the tally's waits by function of mine and reason. */
#pragma once

#include "analyzer/model/fold/trails.h"

/* The draft's stacks must be selected, and still at the tally's frames. `groups` is by thread. */
void fold_waits(const struct trails *trails, const uint32_t *groups);
