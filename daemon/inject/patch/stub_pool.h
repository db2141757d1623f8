/*
 * An arena with room for the stubs of many Erlang functions, which are added as they are loaded.
 * Only making it takes a borrowed thread. Its seed is a page of shared memory, as it has no object,
 * and its undo log has a place for each stub.
 */
#pragma once

#include "daemon/inject/patch/code_alias.h"
#include "daemon/inject/patch/counters.h"

enum {
    POOL_CAPACITY = 4096
};

struct stub_pool {
    struct arena arena;
    struct counters *counters; /* to be released by its user */
    uint32_t used;
};

bool stub_pool_create(struct stub_pool *pool, struct range near, bool callers, uint32_t gate_spins,
                      struct borrower *borrower, struct error *error);

/* Whether it has room for another stub of that code. */
bool stub_pool_serves(const struct stub_pool *pool, struct range code);

/* Writes the next stub, and gives the edit that leads to it. That is logged, but not yet made. */
bool stub_pool_add(struct stub_pool *pool, const struct beam_entry *entry,
                   const struct process_memory *memory, struct code_edit *edit);

/* Undoes the edits of any pool. False if one may remain. A forked child's are its parent's. */
bool stub_pool_disconnect(const struct arena *arena, const struct process_memory *memory);
