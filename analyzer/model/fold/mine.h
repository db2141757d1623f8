/* Decides whose each function is: by lib/origin's rules, and by --source-root over them. */
#pragma once

#include "analyzer/model/fold/draft.h"

/* Sets `origin` and `package` of the tally's functions in the draft. */
void decide_origins(struct draft *draft);
