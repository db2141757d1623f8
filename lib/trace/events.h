/* Turns stored rows into events. Private to this folder. */
#pragma once

#include "lib/trace/definitions.h"
#include "lib/trace/reader.h"

enum row_outcome {
    ROW_IS_EVENT,
    ROW_IS_SKIPPED, /* a later writer's kind of sample */
    ROW_IS_MALFORMED,
};

/* Reads the next row, or for a table its next several, whose steps go into `steps`. */
enum row_outcome read_event(struct column_reader *rows, const struct trace_header *header,
                            const struct definitions *definitions,
                            struct trace_table_step steps[TRACE_MAX_TABLE_STEPS],
                            struct trace_event *event);
