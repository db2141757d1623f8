/* A point in a recording, as --from and --to name it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/units.h"

/* A time of day this long before a recording still means that day, not the next. */
#define EARLY_ALLOWANCE (3600 * SECOND)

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

/* Nanoseconds since the Unix epoch, for a recording that began at `start`. */
uint64_t moment_resolve(struct moment moment, uint64_t start);

/* "2026-03-01 14:30:05", in local time. */
struct quantity format_clock(uint64_t since_epoch);
