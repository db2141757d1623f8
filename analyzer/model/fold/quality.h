/* Measures what a recording lost, cut short or could not name, and says what to do about it. */
#pragma once

#include "analyzer/model/fold/draft.h"

void assess_quality(struct draft *draft);
