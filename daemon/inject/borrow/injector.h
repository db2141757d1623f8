/*
 * Has a held thread make system calls for us. It runs a few instructions at the end of the vDSO,
 * which then give it its own registers back, so it needs no tracer to go on.
 */
#pragma once

#include "daemon/inject/borrow/ptrace_stop.h"

/* Zero all but the first two. */
struct injector {
    struct ptrace_stop *stop;
    const struct process_memory *memory;

    uint64_t cave; /* not 0 while the thread has other registers than its own */
    uint8_t original[CAVE_SIZE];
};

/* Where a call finds the name for a memfd. */
uint64_t injector_name(const struct injector *injector);

/* A call that fails in the target leaves its errno in the error. `result` may be NULL. */
bool injector_call(struct injector *injector, const struct system_call *call, uint64_t *result,
                   struct error *error);

/* Gives the thread its own registers back. It stays held. */
void injector_finish(struct injector *injector);

/* Whether a thread at this pc is making such a call. */
bool injector_runs_at(const struct mapping *mapping, uint64_t pc);
