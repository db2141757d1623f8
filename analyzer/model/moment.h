/* A point in a recording, as --from and --to name it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/error.h"
#include "lib/base/units.h"

struct moment {
    enum moment_kind {
        MOMENT_NONE,
        MOMENT_OFFSET,      /* since the start of the earliest input */
        MOMENT_DATE,        /* since the Unix epoch */
        MOMENT_TIME_OF_DAY, /* since local midnight, on the day of the recording */
    } kind;
    uint64_t nanoseconds;
};

/* "90s", "14:30", "14:30:05.5", "2026-03-01 14:30", "2026-03-01T14:30:00+09:00", "@1772343000". */
bool moment_parse(const char *text, struct moment *moment);

/* In nanoseconds since the Unix epoch. */
struct span {
    uint64_t from, to;
};

/* The time between two moments, either of which may be none, in inputs that begin at `starts`. */
bool moments_resolve(struct moment from, struct moment to, struct span starts, struct span *window,
                     struct error *error);

/* "2026-03-01 14:30:05", in local time. */
struct quantity format_clock(uint64_t since_epoch);
