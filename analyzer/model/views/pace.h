/*
 * When one function gets cheaper, the shares of all others rise. What tells that from a regression
 * is that they rise together: each keeps pace with the rest.
 */
#pragma once

#include "analyzer/model/views/comparison.h"

/*
 * Whether something else got cheaper, and this function's own weight, or its total, grew by no more
 * than `allowed` against the rest. `runs` is the profile's number of runs over the base's.
 */
bool keeps_pace(const struct profile *profile, const struct comparison *comparison,
                const struct comparison_row *row, bool total, double allowed, double runs);
