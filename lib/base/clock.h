/* Clocks, in nanoseconds. */
#pragma once

#include <time.h>

#include "lib/base/units.h"

static inline uint64_t nanoseconds_of(struct timespec time)
{
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline struct timespec timespec_of(uint64_t nanoseconds)
{
    return (struct timespec){nanoseconds / SECOND, nanoseconds % SECOND};
}

static inline uint64_t read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return nanoseconds_of(now);
}

static inline uint64_t monotonic_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

/* A handled signal may end it early. */
static inline void sleep_for(uint64_t nanoseconds)
{
    struct timespec length = timespec_of(nanoseconds);

    nanosleep(&length, NULL);
}

/* Since the Unix epoch. */
static inline uint64_t wall_time_of(uint64_t monotonic)
{
    return read_clock(CLOCK_REALTIME) - monotonic_now() + monotonic;
}
