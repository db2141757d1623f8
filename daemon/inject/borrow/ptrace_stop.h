/*
 * One thread of a target, stopped with ptrace at a moment when that changes nothing for it. The
 * process's other threads run on. Signals that it gets meanwhile reach it as they would have.
 */
#pragma once

#include <stdatomic.h>

#include "daemon/inject/borrow/process_memory.h"
#include "daemon/inject/borrow/thread_state.h"
#include "daemon/inject/borrow/tracer.h"
#include "daemon/inject/borrow/trap.h"

/* Zero all but the first two. */
struct ptrace_stop {
    pid_t pid;
    int pidfd;

    pid_t tid;                  /* 0 unless a thread is traced */
    bool is_held;               /* it has stopped */
    bool has_run;               /* since we first saw it, so it was not caught in its sleep */
    thread_registers registers; /* its own, while it is held */

    struct tracer tracer;
    struct trap trap;
    struct thread_state seen;
    bool is_interrupted, is_in_job_stop, is_let_run;
    struct timespec remainder;
    uint64_t stopped_at; /* or a little later */
};

/*
 * Begins to trace the thread, so that it stops as soon as that is safe. If a debugger has it, fails
 * with EBUSY. A thread that has gone leaves `tid` 0.
 */
bool ptrace_stop_begin(struct ptrace_stop *stop, const struct thread_state *state,
                       struct error *error);

/* Whether it is held, after at most `timeout`. */
bool ptrace_stop_await(struct ptrace_stop *stop, uint64_t timeout);

/* Whether it can run none of its own code: it is held, or asleep behind a breakpoint. */
bool ptrace_stop_is_fenced(const struct ptrace_stop *stop);

/* Lets it go, held or not. */
void ptrace_stop_end(struct ptrace_stop *stop);

/* --- For a held thread. Each leaves it held, unless it has ended or `cancelled` is set. --- */

/* Gives it `registers`. */
void ptrace_stop_store(struct ptrace_stop *stop);

/* Lets it run until it is about to make that system call. Only the next one, or the end, follows.
 */
bool ptrace_stop_run_to(struct ptrace_stop *stop, struct system_call *call,
                        const atomic_bool *cancelled);
bool ptrace_stop_finish_call(struct ptrace_stop *stop, const atomic_bool *cancelled);

/* --- For tasks of its tracer --- */

/* Resumes it up to its next stop of any kind, but for the trap's signal. */
struct stop ptrace_stop_step(struct ptrace_stop *stop, int signal, const atomic_bool *cancelled);

/* Resumes it with `signal`, and holds it before its next instruction. False if it has ended. */
bool ptrace_stop_settle(struct ptrace_stop *stop, int signal);
