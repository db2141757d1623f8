/*
 * Stops a traced thread while it runs its own code, and so outside any system call. A perf event
 * that fires only in user mode sends it a signal, which the tracer takes away again.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct trap {
    pid_t tid;
    int signal;
    int clock, breakpoint; /* descriptors; after closing, still the numbers that signals carry */
    bool is_set;
};

/* Fires once the thread has run for a moment. False with errno. */
bool trap_set(struct trap *trap, pid_t tid, bool knows_signal_mask);

/* Also fires before the instruction at `pc`, if the processor has a breakpoint to spare. */
void trap_add_breakpoint(struct trap *trap, uint64_t pc);

/* Its signal may be on its way even so. */
void trap_clear(struct trap *trap);

/* Whether a signal of the trap's kind waits for the thread, and is not blocked. */
bool trap_is_pending(const struct trap *trap);

bool trap_sent(const struct trap *trap, const siginfo_t *signal);
