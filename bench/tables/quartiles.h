/* Sums up the rounds of one measurement. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "lib/base/vector.h"

enum {
    ROUNDS = 101
};

static inline int compare_times(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

static inline void print_quartiles(const char *label, double nanoseconds[ROUNDS])
{
    qsort(nanoseconds, ROUNDS, sizeof(*nanoseconds), compare_times);
    printf("%-32s %8.2f ns (quartiles %.2f to %.2f)\n", label, nanoseconds[ROUNDS / 2],
           nanoseconds[ROUNDS / 4], nanoseconds[3 * ROUNDS / 4]);
}
