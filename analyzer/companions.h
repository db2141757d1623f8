/* The profiles of other metrics that a report shows beside its own. Each takes a reading of the
 * inputs. */
#pragma once

#include "analyzer/options.h"

/* Leaves out what cannot be had, as from a pipe. */
void companions_load(profile_list *companions, const struct profile *profile,
                     const struct options *options);
void companions_deinit(profile_list *companions);
