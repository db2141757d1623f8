/* A sampled amount, with what it takes to say how far it can be trusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/units.h"

struct weight {
    uint64_t amount;  /* in the unit of the profile's metric; of time, running and waiting */
    uint64_t waiting; /* the part of a time that was off the CPU */
    uint64_t samples;
    double variance; /* of `amount`, from sampling; infinite if the input does not tell */
    double count;    /* of bytes: how many allocations, as an estimate; NAN if not known */
};

static inline void weight_add(struct weight *sum, const struct weight *more)
{
    sum->amount += more->amount;
    sum->waiting += more->waiting;
    sum->samples += more->samples;
    sum->variance += more->variance;
    sum->count += more->count;
}

static inline uint64_t divide_rounded(uint64_t amount, uint64_t divisor)
{
    return (amount + divisor / 2) / divisor;
}

/* Divides a series of weights by --per. */
struct pass_divider {
    uint64_t passes;
    bool carries; /* remainders go to the next weight, where rounding each would skew the sum */
    uint64_t remainder;
};

/* The samples stay whole, as they say how well the amount is known. */
struct weight weight_per_pass(struct weight weight, struct pass_divider *divider);

static inline bool weight_is_empty(const struct weight *weight)
{
    return !weight->amount && !weight->samples;
}

/* 0 if `whole` is. */
static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* "12.5%"; a part that is there at all is never "0%". */
struct quantity format_share(uint64_t part, uint64_t whole);

struct interval {
    bool known;       /* false if the input does not say how many samples were taken */
    double low, high; /* percent */
};

/* The 95% interval of a part's true share, where all parts were sampled alike, as time is. */
struct interval even_share_interval(const struct weight *part, const struct weight *whole);

/* Likewise where they were not: a large allocation is always seen, and a small one seldom. */
struct interval uneven_share_interval(const struct weight *part, const struct weight *whole);

/* The z for which any of `tests` standard normal values exceeds |z| at most 5% of the time. */
double critical_value(uint64_t tests);
