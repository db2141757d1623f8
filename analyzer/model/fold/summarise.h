/* The first step of folding: sums up the inputs as far as they are read, and passes on notes. */
#pragma once

#include "analyzer/model/fold/draft.h"

void summarise_inputs(struct draft *draft);
