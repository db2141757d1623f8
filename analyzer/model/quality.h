/* Measures what a recording lost, cut short or could not name, and says what to do about it. */
#pragma once

#include "analyzer/model/tally.h"

void assess_quality(struct tally *tally);

/* "12.5%"; a part that is there at all is never "0%". */
struct quantity format_share(uint64_t part, uint64_t whole);
