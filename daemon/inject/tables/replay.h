/*
 * Replays a table's log through caches of a few sizes. Where calls come faster than that, the log
 * has lost the earlier ones, and those that are left stand for them.
 */
#pragma once

#include "arch/table_memory.h"
#include "daemon/inject/tables/lru.h"
#include "lib/trace/records.h"

/* Zeroed, it has seen nothing. */
struct replay {
    struct lru caches[TRACE_CACHE_COUNT];
    struct trace_caches figures;
    uint64_t next; /* the index in the log */
};

void replay_deinit(struct replay *replay);

/* How many calls have come since the last time. */
uint64_t replay_backlog(const struct replay *replay, struct table_view view);
void replay_catch_up(struct replay *replay, struct table_view view, unsigned step_count);
