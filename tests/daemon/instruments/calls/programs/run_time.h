/* A clock that stands still while this thread waits for a CPU, so that load does not move it. */
#pragma once

#include <fcntl.h>
#include <time.h>

#include "program.h"

static inline double clock_milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/* How long it has been ready to run, in all. */
static inline double queued_milliseconds(void)
{
    static _Thread_local int statistics;
    char text[80] = "";

    if (!statistics)
        statistics = open("/proc/thread-self/schedstat", O_RDONLY);
    CHECK(pread(statistics, text, sizeof(text) - 1, 0) > 0);
    return strtod(strchr(text, ' '), NULL) / 1e6;
}

struct moment {
    double clock, queued;
};

static inline struct moment this_moment(void)
{
    for (;;) {
        double queued = queued_milliseconds(), clock = clock_milliseconds();

        if (queued == queued_milliseconds())
            return (struct moment){clock, queued};
    }
}
