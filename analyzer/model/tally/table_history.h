/* Turns the ever-growing figures of one trace's tables into their growth in the selected time. */
#pragma once

#include "analyzer/model/profile.h"

struct tally;

struct table_span {
    struct table first, last;
};

struct table_history {
    struct intern_table names;
    VECTOR(struct table_span) spans;
};

void table_history_deinit(struct table_history *history);

/* `time` is since the Unix epoch. `carried_over` says that the figures are an earlier file's. */
void table_history_add(struct table_history *history, struct tally *tally,
                       const struct trace_table *table, uint64_t time, bool carried_over);

/*
 * Adds the growth to `sums`. `continued`: so did an earlier part of the recording. `start` is that
 * of the selected time.
 */
void table_history_sum(const struct table_history *history, table_list *sums, bool continued,
                       uint64_t start);
