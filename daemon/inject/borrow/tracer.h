/*
 * The thread that makes ptrace requests for one tracee. It is a thread of its own because only a
 * tracer's end lets go of a tracee without stopping it first.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>

#include "lib/base/error.h"

typedef bool tracer_task(void *context, struct error *error);

/* Zeroed, it has no thread. */
struct tracer {
    pid_t tid;
    pthread_t thread;
    timer_t timer;
    sem_t asked, answered;

    tracer_task *task; /* NULL ends the thread */
    void *context;
    struct error *error;
    bool succeeded;
};

/* Runs the task on the tracer's thread, which is started if need be, and returns its result. */
bool tracer_run(struct tracer *tracer, tracer_task *task, void *context, struct error *error);

/* Afterwards nothing is traced. */
void tracer_end(struct tracer *tracer);

enum stop_kind {
    STOP_NONE, /* not yet */
    STOP_ENDED,
    STOP_PLAIN, /* by PTRACE_INTERRUPT, with SIGTRAP; or by job control, with its signal */
    STOP_SIGNAL,
    STOP_SYSTEM_CALL,
};

struct stop {
    enum stop_kind kind;
    int signal;
    pid_t tid; /* an exec changes it */
};

/*
 * For tasks: waits for the tracee's next stop. A signal stays with its stop until the tracee is
 * resumed, so it is not lost if the tracer dies.
 */
struct stop tracer_wait(struct tracer *tracer, uint64_t timeout);

/* Drops the signal of the stop in hand, should the tracer die. */
void tracer_swallow(void);
