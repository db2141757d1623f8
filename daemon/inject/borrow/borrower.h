/*
 * Finds a thread of a process that can be borrowed without its noticing, and holds it for as short
 * a time as it can. If every thread is asleep in a call that must not be disturbed, it waits.
 */
#pragma once

#include "daemon/inject/borrow/injector.h"
#include "lib/base/units.h"

/* A held thread is let go at the next chance after this long. */
#define HOLD_BUDGET (20 * MILLISECOND)

enum patience {
    PATIENCE_WAIT,
    PATIENCE_LET_GO, /* go on waiting, but trace nothing for a moment */
    PATIENCE_OVER,
};

struct borrower {
    struct process_memory memory;
    struct ptrace_stop stop;
    struct injector injector;

    /* Asked every few milliseconds while no thread can be had. */
    enum patience (*patience)(struct borrower *self, uint64_t waited);
    bool outwaits_debuggers;
    bool may_hold_long; /* the thread has not begun to run the program yet */

    uint64_t held_since, longest_hold;
    bool has_let_run; /* since this was last cleared, the process may have run code of its own */
};

/* Borrows `pidfd`. Set `patience` before use. */
void borrower_init(struct borrower *borrower, pid_t pid, int pidfd);

/* Holds some thread, unless one is held already. */
bool borrower_hold(struct borrower *borrower, struct error *error);

/*
 * Holds the thread if it is running, and says whether it is held. Otherwise `state` says what it is
 * doing, which is still ACTIVITY_RUNNING if it has not come to its own code within `timeout`.
 */
bool borrower_hold_if_running(struct borrower *borrower, pid_t tid, uint64_t timeout,
                              struct thread_state *state);

void borrower_release(struct borrower *borrower);

/* Before the held thread is let run under ptrace: finishes any calls, and ends the hold's time. */
void borrower_pause_clock(struct borrower *borrower);

/* Releases the thread if it has been held for HOLD_BUDGET. */
void borrower_yield(struct borrower *borrower);

/* Makes a system call in the process, with whichever thread. As `injector_call`. */
bool borrower_call(struct borrower *borrower, const struct system_call *call, uint64_t *result,
                   struct error *error);
