/* What the processes that were not counted mean for a profile's calls. */
#pragma once

#include "analyzer/model/fold/draft.h"

/* Makes the coverage partial of each function that was on a stack of an uncounted process. */
void uncounted_mark_functions(struct draft *draft);

/* Whether some processes were counted, but none that is selected. */
bool uncounted_is_whole_selection(const struct draft *draft);
