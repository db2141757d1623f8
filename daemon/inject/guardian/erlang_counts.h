/*
 * The Erlang functions that are counted in one VM, and their counts on the way to the daemon. That
 * cannot name generated code once the VM has gone, so it is sent names.
 */
#pragma once

#include "daemon/inject/patch/stub_pool.h"
#include "daemon/runtimes/beam/tails.h"
#include "lib/base/bytes.h"

struct counted_pool {
    struct stub_pool pool;
    VECTOR(struct beam_callable) functions; /* by stub; each retains its module */
};

/* Zero all but the first two. */
struct erlang_counts {
    pid_t pid;
    struct beam_tails *tails;

    VECTOR(struct counted_pool) pools;
    uint64_t reported;
    struct intern_table rows; /* as they are sent, less their counts */
    VECTOR(uint64_t) counts;
};

void erlang_counts_deinit(struct erlang_counts *self);

/* Takes what has been counted. Tail callers are found only while the VM's code can be read. */
void erlang_counts_gather(struct erlang_counts *self);

/* Gathers, and tells the daemon of all since the last time. */
void erlang_counts_report(struct erlang_counts *self, uint64_t now);

void callable_write(struct beam_callable callable, byte_vector *bytes);
