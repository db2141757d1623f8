/* The last step of folding: numbers what was selected as profile.h promises, and drops the rest. */
#pragma once

#include "analyzer/model/fold/draft.h"

/* Fills the draft's profile. Its stacks must be at its own frames, or at 0 to be dropped. */
void lay_out(struct draft *draft);
