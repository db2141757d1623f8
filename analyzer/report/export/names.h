/* Other tools tell functions apart by name alone. */
#pragma once

#include "analyzer/model/profile.h"

/*
 * For each function its bare name, or its unique one where the bare name would stand for two. The
 * caller frees the array; the strings are the profile's.
 */
const char **distinct_names(const struct profile *profile);
