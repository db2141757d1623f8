/* Waits and stalls, as browser/delays.js reads them. */
#pragma once

#include <jansson.h>

#include "analyzer/model/profile.h"

/* For each kind of wait, its title and its rows. Empty if the trace has no reasons. */
json_t *waits_json(const struct profile *profile);

/* The stalls that are not idle, each with its thread and its buckets of the timeline. */
json_t *stalls_json(const struct profile *profile);
