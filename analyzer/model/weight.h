/* An amount of sampled time, with what it takes to say how far it can be trusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/units.h"

struct weight {
    uint64_t time; /* running and waiting: nanoseconds, or bare counts if the profile is untimed */
    uint64_t waiting; /* the part of `time` that was off the CPU */
    uint64_t samples;
    double variance; /* of `time`, from sampling; infinite if the input does not tell */
};

static inline void weight_add(struct weight *sum, const struct weight *more)
{
    sum->time += more->time;
    sum->waiting += more->waiting;
    sum->samples += more->samples;
    sum->variance += more->variance;
}

static inline uint64_t divide_rounded(uint64_t amount, uint64_t divisor)
{
    return (amount + divisor / 2) / divisor;
}

/* The samples stay whole, as they say how well the time is known. */
static inline struct weight weight_per_pass(struct weight weight, uint64_t passes)
{
    return (struct weight){divide_rounded(weight.time, passes),
                           divide_rounded(weight.waiting, passes), weight.samples,
                           weight.variance / (double)passes / (double)passes};
}

static inline bool weight_is_empty(const struct weight *weight)
{
    return !weight->time && !weight->samples;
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

/* The 95% interval of a part's true share. */
struct interval share_interval(const struct weight *part, const struct weight *whole);

/* The z for which any of `tests` standard normal values exceeds |z| at most 5% of the time. */
double critical_value(uint64_t tests);
