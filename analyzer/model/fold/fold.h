/* Takes a profile from a tally: applies the selection to stacks and calls, and sums them up. */
#pragma once

#include "analyzer/model/tally/tally.h"

/*
 * The tally must have begun an input. It may then grow or go, which leaves the profile as it is.
 * The profile needs profile_deinit even after a failure.
 */
bool fold(const struct tally *tally, struct profile *profile, struct error *error);
