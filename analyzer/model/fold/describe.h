/* Puts a profile's summary into words, and decides whether its calls still hold. */
#pragma once

#include "analyzer/model/fold/draft.h"

/* While the draft still has its stacks as they were read. */
void describe_recording(struct draft *draft);

/* Once the profile is laid out. */
void describe_selection(struct draft *draft);
