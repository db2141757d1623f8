/*
 * Adds the selected part of one trace to a tally, a frame at a time. A frame is about a second of
 * the recording, and a profile may be taken after any of them.
 */
#pragma once

#include "analyzer/input/trace_ids.h"

struct trace_input {
    struct tally *tally;
    struct trace_ids ids;
    const struct trace_header *header;
    const char *name;
    uint64_t start, period;
    uint32_t allocated; /* that metric, if the collector's time is to be shared by it; or 0 */
    uint32_t metric;    /* the trace's number for the tally's */
    bool ended;         /* at once, if the trace lacks that metric */

    uint32_t recording; /* among the tally's levels */
    bool level_counts; /* the level that is being stated began within the selected time or before */
};

/* The reader and the name stay the caller's. Needs trace_input_deinit even after a failure. */
bool trace_input_init(struct trace_input *input, struct tally *tally, struct trace_reader *reader,
                      const char *name, struct error *error);
void trace_input_deinit(struct trace_input *input);

bool trace_input_read_frame(struct trace_input *input, struct error *error);

/* All of the above, to the end. */
bool read_trace(struct tally *tally, struct trace_reader *reader, const char *name,
                struct error *error);
