/* A profile by source line. It must have been folded with lines. */
#pragma once

#include "analyzer/model/profile.h"

/* Strings are interned, so equal ones have one address. */
struct line_key {
    const char *file; /* NULL for what has no line */
    uint32_t number, function;
};

struct line_sum {
    struct line_key key;
    uint64_t own, total; /* as in a graph, a stack adds to `total` once */
};

typedef VECTOR(struct line_sum) line_sums;

line_sums sum_lines(const struct profile *profile);

/* What has no line, though debug information could give it one. */
uint64_t amount_without_line(const struct profile *profile, const line_sums *lines);

/* For sorting by file, then line. */
int compare_line_places(const void *left, const void *right);
