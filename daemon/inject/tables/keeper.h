/*
 * The guardian's thread for --table. It keeps each table's clock going, looks up the calls that
 * BPF has read, and replays the logs. Its functions are for any thread.
 */
#pragma once

#include "daemon/inject/patch/patch.h"
#include "daemon/inject/tables/figures.h"

struct keeper;

/* NULL after a failure. */
struct keeper *keeper_start(int bell, struct error *error);
void keeper_stop(struct keeper *keeper);

/* The tables of one patch in one process. */
struct kept_tables;

/* Before its stubs first run. NULL if it has none. Release them before the patch's counters. */
struct kept_tables *keeper_take(struct keeper *keeper, const struct patch *patch);
void keeper_release(struct kept_tables *tables);

/* Appends what each has gained since the last time. Takes NULL too. */
void keeper_collect(struct kept_tables *tables, bool is_last, table_gain_list *gains);
