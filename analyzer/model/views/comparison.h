/* What changed since a base profile. Functions are matched by name, so the builds may differ. */
#pragma once

#include "analyzer/model/views/graph.h"

struct change {
    struct weight base, now;
    double difference; /* now less base, in the profiles' unit */
    double margin;     /* what sampling error alone can make it; infinite if that is not known */
    bool significant;  /* the difference is beyond the margin */
};

struct comparison_row {
    uint32_t function, base_function; /* each in its own profile; 0 if only the other has it */
    const char *label;
    struct change own, total;
    struct call_count calls, base_calls;
};

/* The margins of all rows together hold with 95% confidence, and so do those of all nodes. */
struct comparison {
    const struct profile *base;
    struct change whole;
    bool shares_changed;                /* if not, any change is the same for every function */
    VECTOR(struct comparison_row) rows; /* largest change first */
    struct change *nodes; /* for each node of the profile: its total against the same stack's */
    uint64_t vanished;    /* the base's amount in stacks that the profile lacks */
};

/* Both profiles must outlive the comparison. The default key is own weight. */
void comparison_init(struct comparison *comparison, const struct profile *profile,
                     const struct profile *base, enum sort_key key);
void comparison_deinit(struct comparison *comparison);
