/*
 * Every table's figures pass through here on their way to the trace, so that they can be printed
 * on request: so far, and since the request before. The draining thread's.
 */
#pragma once

#include <stdio.h>

#include "daemon/output/recorder.h"

/* `(struct table_statistics){.recorder = recorder}` is an empty one. */
struct table_statistics {
    struct recorder *recorder;
    VECTOR(struct table_account) accounts;
};

void table_statistics_deinit(struct table_statistics *statistics);

/* Copies it. A table keeps its steps from one call to the next. */
void table_statistics_record(struct table_statistics *statistics, const struct trace_table *table);

struct own_tables {
    struct intern_statistics stacks, locations, unwind_rules;
};

/* Records the daemon's own intern tables. */
void table_statistics_record_own(struct table_statistics *statistics, uint64_t now,
                                 const struct own_tables *tables);

/* Prints the figures as last recorded, so record them first. */
void table_statistics_print(struct table_statistics *statistics, FILE *stream);
