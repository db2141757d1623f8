/*
 * The daemon's side of --table: which function each one means, and its figures, summed over the
 * processes. The first object that has the function settles it; another counts only if it has it
 * in the same module. The instrument that patches drives this.
 */
#pragma once

#include "daemon/inject/tables/figures.h"
#include "daemon/instruments/instrument.h"
#include "daemon/instruments/tables/table_statistics.h"
#include "objects/tables/table_request.h"

struct table {
    struct table_request request;
    char *name; /* "calls.c:cost/2"; NULL until the function is found */
    struct signature signature;
    union figure_words sums;
    uint64_t capacity; /* the least of any process */
};

struct tables {
    const struct instrument_options *options;
    struct instrument_context context;
    struct table_statistics statistics;
    VECTOR(struct table) all;
    size_t unchecked; /* targets */
};

/* Deinitialise them even after a failure. */
bool tables_init(struct tables *tables, const struct instrument_options *options,
                 struct instrument_context context, struct error *error);
void tables_deinit(struct tables *tables);

/* Before a target is touched: refuses a function that cannot be tabled, or can never come. */
bool tables_check(struct tables *tables, struct process *process, bool held, struct error *error);

void tables_notice_plan(struct tables *tables, const struct patch_plan *plan,
                        const struct object *object);

/* A function's entry could not be patched in some process. */
void tables_notice_trouble(struct tables *tables, const struct patch_plan *plan, uint64_t start,
                           const char *trouble);

void tables_add(struct tables *tables, const struct patch_plan *plan,
                const struct table_gain *gain);
void tables_record(struct tables *tables, uint64_t now);

/* At the end. */
bool tables_were_found(const struct tables *tables, struct error *error);
