/* Which part of the inputs becomes the profile, and in what shape. */
#pragma once

#include "analyzer/model/metric.h"
#include "analyzer/model/moment.h"
#include "lib/base/vector.h"

typedef VECTOR(const char *) string_list;

enum sort_key {
    SORT_DEFAULT, /* the report's own choice */
    SORT_OWN,
    SORT_TOTAL,
    SORT_CALLS,
    SORT_NAME,
};

enum grouping {
    GROUP_NONE,
    GROUP_MODULE,
    GROUP_OBJECT,
    GROUP_THREAD,
    GROUP_PROCESS,
    GROUP_COMMAND,
    GROUP_TASK,
};

enum time_kind {
    TIME_BOTH,
    TIME_CPU,
    TIME_WAITING,
};

enum timeline_kind {
    TIMELINE_NONE,
    TIMELINE_OVERVIEW,
    TIMELINE_SECONDS,
};

struct selection {
    /* Applied while reading. */
    const char *metric;  /* its name, in any letter case; NULL for time */
    string_list threads; /* globs of a name or a thread id */
    VECTOR(uint32_t) pids;
    struct moment from, to;
    enum time_kind time;
    enum unit unit; /* of folded input, */
    uint64_t scale; /* and how many of it one count is; at least 1 */

    /* Applied while folding, so they may differ between two profiles of one tally. */
    string_list focus, ignore, cost_centres;
    bool mine; /* keeps only the frames that are mine */
    string_list source_roots;
    bool short_names;
    enum grouping grouping;
    bool inline_frames;
    uint64_t passes;    /* divides amounts and calls; at least 1 */
    size_t stack_limit; /* lighter stacks than so many become [other]; 0 for no limit */
    enum sort_key order;
    bool may_be_empty; /* a pattern that leaves nothing is only a warning */

    /* What the report needs. */
    bool by_line, by_thread, with_charges, with_waits, with_stalls;
    bool by_run; /* each recording has threads of its own, even one that names none */
    bool time_must_match_calls;
    enum timeline_kind timeline;
};

static inline bool groups_processes(const struct selection *selection)
{
    return selection->grouping == GROUP_PROCESS || selection->grouping == GROUP_COMMAND;
}

static inline bool splits_processes(const struct selection *selection)
{
    return selection->grouping == GROUP_THREAD || selection->grouping == GROUP_TASK;
}

static inline bool groups_threads(const struct selection *selection)
{
    return splits_processes(selection) || groups_processes(selection);
}
