/*
 * A halt is a short time in which some or all of a process's threads stand still under ptrace. The
 * daemon is a tracer at no other time. Whenever it dies, the kernel lets the threads go as they
 * are, so every step leaves them in a state that they can run on from.
 */
#pragma once

#include <sys/user.h>

#include "daemon/process/process.h"
#include "lib/base/error.h"

struct halted_thread {
    pid_t tid; /* 0 once it has ended or been let go */
    bool may_exec;
    struct user_regs_struct registers;
};

struct halt {
    pid_t pid;
    int pidfd;
    VECTOR(struct halted_thread) threads;
    uint64_t complete_since; /* when stopping every thread began, or 0 */
    uint64_t longest;        /* of the times that they all stood still */
};

typedef bool halt_job(struct halt *halt, void *context, struct error *error);

/* The functions below are for `job`. Afterwards every thread runs, even one that never stopped. */
bool halt_run(struct halt *halt, halt_job *job, void *context, struct error *error);

/* Both add to the threads that are halted already. The second skips those that sleep. */
bool halt_all(struct halt *halt, struct error *error);
bool halt_running(struct halt *halt, struct error *error);

/* Lets every thread go on but `except`, which may be 0. */
void halt_release(struct halt *halt, pid_t except);

enum stop_kind {
    STOP_ENDED,
    STOP_TIMED_OUT,
    STOP_HALTED, /* with no signal in hand; `signal` is SIGTRAP unless job control has stopped it */
    STOP_SIGNAL, /* about to take `signal` */
    STOP_SYSTEM_CALL,
};

struct stop {
    enum stop_kind kind;
    int signal;
};

/* Lets the thread run up to its next signal, or the start or end of a system call. */
struct stop halt_step(struct halt *halt, struct halted_thread *thread, int signal);

/* Brings it from such a stop to a plain halt, taking `signal`, and reads its registers. */
bool halt_settle(struct halt *halt, struct halted_thread *thread, int signal, struct error *error);

/*
 * Lets the thread run until a system call of that number has returned, and halts it there. False if
 * it does not come to one soon.
 */
bool halt_run_through(struct halt *halt, struct halted_thread *thread, long number);

/* Makes `registers` the thread's. */
bool halt_store_registers(const struct halted_thread *thread, struct error *error);
