/* Works out a profile's summary, and whether its calls still hold under the selection. */
#pragma once

#include "analyzer/model/tally.h"

/* While the tally still has its stacks as they were read. */
void describe_recording(struct tally *tally);

/* Once the profile is laid out. */
void describe_selection(struct tally *tally);
