/* What was recorded and how good it is, as figures and as the sentences that all reports share. */
#pragma once

#include "analyzer/model/metric.h"
#include "analyzer/model/weight.h"
#include "lib/base/vector.h"

struct summary {
    const char *target, *host; /* the first input's */
    uint64_t recording;        /* likewise: what the files of a rotated recording share */
    uint32_t input_count, imported_inputs, host_count, process_count, thread_count;
    uint32_t inputs_with_calls, inputs_with_callers, inputs_with_waiting;
    uint64_t start, end; /* of the selected time, in nanoseconds since the Unix epoch; or 0 */
    uint64_t origin;     /* likewise, the start of the first recording, from which --from counts */
    uint64_t duration;   /* of the selected time, summed over recordings */
    uint64_t frequency, max_stack; /* the highest among the inputs */
    uint64_t features;             /* of enum trace_feature: those of any input */
    VECTOR(struct metric) metrics; /* that any input holds, besides time */

    /* Before --focus, --ignore and --cost-centre, which must not hide a poor recording. */
    struct weight recorded, truncated, unnamed;

    bool narrowed; /* by more than --from, --to and --time */
    uint64_t lost; /* samples, for any cause */
    uint32_t damaged_inputs, unfinished_inputs;
    const char *no_calls_reason; /* why the profile has no call counts: a clause with the remedy */

    /* To head a report: what, how much, how good and, if narrowed, by what. */
    VECTOR(const char *) lines;
    /* Whole sentences: what is missing or doubtful, and the remedy. */
    VECTOR(const char *) warnings;
};

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
