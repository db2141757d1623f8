/* A profile by function instead of by stack: own and total weight, calls, callers and callees. */
#pragma once

#include "analyzer/model/profile.h"
#include "analyzer/model/selection.h"

struct call_count {
    bool known; /* if not, it is shown as absent, never as 0 */
    uint64_t count;
    bool partial; /* there were more, whose weight is in the profile too */
};

static inline bool calls_are_exact(struct call_count calls)
{
    return calls.known && !calls.partial;
}

/* Of a function in which no call was counted, within a group or, for group 0, the whole profile. */
struct call_count no_counted_calls(const struct profile *profile, uint32_t function,
                                   uint32_t group);

/* A sample adds to `total` once, however often the function is on its stack. */
struct graph_row {
    uint32_t function;
    const char *label;
    struct weight own, total;
    struct call_count calls;
    uint64_t calls_in_passes;    /* before --per divided them */
    const struct charge *charge; /* after graph_keep_charges */
};

/*
 * The callee's figures when called by `caller`, which is 0 for an outermost frame. Only a
 * function's outermost frame in a stack adds to `total`, so a row is the sum of the edges into it.
 */
struct graph_edge {
    uint32_t caller, callee; /* functions */
    struct weight own, total;
    uint64_t on_stack; /* the amount of the stacks that have this call, recursive or not */
    struct call_count calls;
};

struct graph {
    struct weight weight;
    struct call_count calls;
    VECTOR(struct graph_row) rows;   /* functions that were sampled or called; hottest first */
    VECTOR(struct graph_edge) edges; /* by callee, then caller */
};

/* Covers what is below `root`: node 0 for the whole profile, or the node of a group. */
void graph_init(struct graph *graph, const struct profile *profile, uint32_t root);

/* Likewise but quicker, for a report that reads no edges. */
void graph_init_rows(struct graph *graph, const struct profile *profile, uint32_t root);

void graph_deinit(struct graph *graph);

/*
 * Leaves the rows of a whole profile's graph that --mine would give, with the profile's charges as
 * their own weights. The row of [other] has the function 0.
 */
void graph_keep_charges(struct graph *graph, const struct profile *profile);

/* Largest first, or by label. The default is own weight. */
void graph_sort(struct graph *graph, enum sort_key key);

/* NULL if there is none. */
const struct graph_edge *graph_find_edge(const struct graph *graph, uint32_t caller,
                                         uint32_t callee);

/* The amount in a function's body for each call; false if that is not known. */
bool amount_per_call(const struct profile *profile, const struct graph_row *row, double *amount);
