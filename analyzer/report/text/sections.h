/* eprof, fprof and cprof print one table for the whole profile, or one for each group. */
#pragma once

#include "analyzer/model/views/graph.h"

/* The nodes whose subtrees are the sections: each group's, the busiest first, or else node 0. */
struct sections {
    VECTOR(uint32_t) roots;
};

void sections_init(struct sections *sections, const struct profile *profile, enum sort_key key);
void sections_deinit(struct sections *sections);
