/*
 * What a profile's amounts measure. A trace may hold several metrics; a profile has one. Reports
 * ask it for its unit and its words, and assume neither.
 */
#pragma once

#include <string.h>

#include "lib/base/units.h"

#define TIME_METRIC "time"

enum unit {
    UNIT_UNKNOWN, /* counts of folded input, which may be samples, perf's periods or anything */
    UNIT_SAMPLES,
    UNIT_NANOSECONDS,
    UNIT_BYTES,
    UNIT_EVENTS,
};

struct unit_words {
    const char *name;  /* "bytes" */
    const char *label; /* "Bytes" */
    const char *title; /* "BYTES", over a column */
    struct quantity (*format)(uint64_t amount);
};

struct metric {
    const char *name; /* as --metric takes it */
    const char *noun; /* for "5% of the ...": "time", "allocated bytes" */
    enum unit unit;
    bool is_level; /* what was held at one moment; else a flow, which adds up over time */
};

const struct unit_words *unit_words(enum unit unit);

/* The caller frees it. */
char *metric_noun(const char *name, enum unit unit);

/* Time on and off the CPU, or folded counts that are taken to be proportional to it. */
static inline bool metric_is_time(const struct metric *metric)
{
    return strcmp(metric->name, TIME_METRIC) == 0;
}

/* Whether amounts of that unit can stand beside a trace's. */
static inline bool unit_is_measured(enum unit unit)
{
    return unit != UNIT_UNKNOWN && unit != UNIT_SAMPLES;
}

/* Of its noun. */
static inline bool metric_is_plural(const struct metric *metric)
{
    return metric->unit == UNIT_BYTES || metric->unit == UNIT_EVENTS;
}
