/*
 * Every table's figures pass through a ledger on their way to the trace, so that it can print them
 * on request: so far, and since the request before. The draining thread's.
 */
#pragma once

#include <stdio.h>

#include "daemon/record/recorder.h"

/* `(struct ledger){.recorder = recorder}` is an empty one. */
struct ledger {
    struct recorder *recorder;
    VECTOR(struct ledger_account) accounts;
};

void ledger_deinit(struct ledger *ledger);

/* Copies it. A table keeps its steps from one call to the next. */
void ledger_record(struct ledger *ledger, const struct trace_table *table);

struct own_tables {
    struct intern_statistics stacks, locations, unwind_rules;
};

/* Records the daemon's own intern tables. */
void ledger_record_own(struct ledger *ledger, uint64_t now, const struct own_tables *tables);

/* Prints the figures as last recorded, so record them first. */
void ledger_print(struct ledger *ledger, FILE *stream);
