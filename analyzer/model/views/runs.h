/*
 * A run is one recording, or one file of another tool. What runs of the same work differ by shows
 * how much the machine adds to a difference between two builds.
 */
#pragma once

#include "analyzer/model/profile.h"

/* One figure over the runs of a profile. */
struct spread {
    uint32_t runs;
    double mean, squares; /* the sum of squared distances from the mean */
};

struct run_figures {
    struct spread amount, percent;
};

/* By node: whether it adds to the function's own weight, or to its total. The caller frees it. */
bool *nodes_of_function(const struct profile *profile, uint32_t function, bool total);

/*
 * Of the chosen nodes, or of all for NULL, in the runs that have any weight. The profile must have
 * been selected `by_run`.
 */
struct run_figures run_figures(const struct profile *profile, const bool *chosen);

/* The standard error of the difference between two means; 0 with one run a side. */
double spread_error(struct spread base, struct spread now);

/* How likely `now` is to exceed `base` by so much if they are alike, by Student's t. */
double spread_chance(struct spread base, struct spread now);
