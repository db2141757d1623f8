/* What a table's figures say of a cache for its function. */
#pragma once

#include "analyzer/model/profile.h"

enum cache_judgement {
    CACHE_UNJUDGED, /* some argument was not compared by value */
    CACHE_WRONG,    /* one key gave different results */
    CACHE_POSSIBLE,
};

struct cache_verdict {
    enum cache_judgement judgement;
    uint64_t calls; /* lookups, and calls that could not be read */

    /* Percentages; NAN if they were not measured. */
    double function_time; /* of the run's, less the lookups' own */
    double saved_time;    /* likewise */
    double hits[TRACE_CACHE_COUNT];
    bool is_timed; /* else `saved_time` takes all calls to be equally long */
};

/* The first release recorded no kinds, and named an argument by its number if it had no type. */
bool step_is_doubtful(const struct trace_table_step *step);

struct cache_verdict cache_verdict_of(const struct profile *profile, const struct table *table);
