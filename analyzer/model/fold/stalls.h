/* Chooses the stalls among the tally's stretches, and ranks them. docs/waiting.md has the rules. */
#pragma once

#include "analyzer/model/fold/trails.h"

/* `marks` has, for each of the tally's frames, those of all functions down to it. */
void fold_stalls(const struct trails *trails, const uint8_t *marks);
