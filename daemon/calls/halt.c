#include "daemon/calls/halt.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "daemon/calls/relatives.h"
#include "daemon/calls/thread_state.h"
#include "lib/base/clock.h"

#define PATIENCE (3 * SECOND)
#define FIRST_NAP (10 * MICROSECOND)
#define LONGEST_NAP MILLISECOND
#define REAPING_PERIOD (50 * MILLISECOND)

enum {
    SYSTEM_CALL_TRAP = SIGTRAP | 0x80,
    MAX_STEPS = 100000,
    HALTING_NICENESS = -10, /* keeps the stop short on a busy machine */
};

/* The letter that ps shows, or 'X' if the thread is gone. */
static char thread_state(pid_t tid)
{
    AUTO_FREE char *state = process_status(tid, "State");

    return state ? state[0] : 'X';
}

static bool has_ended(pid_t tid)
{
    char state = thread_state(tid);

    return state == 'Z' || state == 'X';
}

/* A stop that is never consumed keeps its signal, which the thread takes if the daemon dies. */
static bool peek(pid_t tid, siginfo_t *event)
{
    event->si_pid = 0;
    return waitid(P_PID, tid, event, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0;
}

/* The main thread's status is for the process's parent. */
static void reap(pid_t pid, pid_t tid)
{
    siginfo_t event;

    if (tid != pid && peek(tid, &event) && event.si_pid && event.si_code != CLD_TRAPPED)
        waitid(P_PID, tid, &event, WEXITED | WNOHANG | __WALL);
}

static struct stop classify(int status)
{
    if (status >> 8)
        return (struct stop){STOP_HALTED, status & 0xff};
    if (status == SYSTEM_CALL_TRAP)
        return (struct stop){STOP_SYSTEM_CALL, 0};
    return (struct stop){STOP_SIGNAL, status};
}

/* Polls, since a thread may never stop, and a main thread that ends alone is not reported. */
static struct stop await_stop(struct halt *halt, struct halted_thread *thread)
{
    uint64_t began = monotonic_now();

    for (uint64_t waited = 0; waited < PATIENCE; waited = monotonic_now() - began) {
        siginfo_t event;
        bool is_traced = peek(thread->tid, &event);

        /* A thread that calls exec takes over the main thread's id. */
        if (!is_traced && thread->may_exec && thread->tid != halt->pid) {
            thread->tid = halt->pid;
            continue;
        }
        if (is_traced && event.si_pid && event.si_code == CLD_TRAPPED)
            return classify(event.si_status);
        if (!is_traced || (event.si_pid && event.si_code != CLD_STOPPED) ||
            (waited > LONGEST_NAP && thread->tid == halt->pid && has_ended(thread->tid))) {
            reap(halt->pid, thread->tid);
            thread->tid = 0;
            return (struct stop){STOP_ENDED, 0};
        }

        uint64_t nap = waited / 4 < LONGEST_NAP ? waited / 4 + FIRST_NAP : LONGEST_NAP;
        nanosleep(&(struct timespec){.tv_nsec = nap}, NULL);
    }
    return (struct stop){STOP_TIMED_OUT, 0};
}

static void resume_to_halt(const struct halted_thread *thread, int signal)
{
    ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
    ptrace(PTRACE_CONT, thread->tid, 0, (long)signal);
}

/* A thread that ends meanwhile is no failure. */
static bool await_halt(struct halt *halt, struct halted_thread *thread, struct error *error)
{
    for (int i = 0; i < MAX_STEPS; i++) {
        struct stop stop = await_stop(halt, thread);

        if (stop.kind == STOP_ENDED)
            return true;
        if (stop.kind == STOP_TIMED_OUT)
            break;
        if (stop.kind != STOP_HALTED) {
            resume_to_halt(thread, stop.signal);
        } else if (ptrace(PTRACE_GETREGS, thread->tid, 0, &thread->registers) == 0) {
            return !thread_restart_interrupted_call(&thread->registers) ||
                   halt_store_registers(thread, error);
        }
    }
    return fail(error, "its thread %d did not stop within %s", thread->tid,
                format_duration(PATIENCE).text);
}

static bool seize(struct halt *halt, pid_t tid, struct error *error)
{
    if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD) == 0) {
        vector_push(&halt->threads, (struct halted_thread){.tid = tid});
        ptrace(PTRACE_INTERRUPT, tid, 0, 0);
        return true;
    }

    int cause = errno;
    AUTO_FREE char *tracer = process_status(tid, "TracerPid");
    if (cause == ESRCH || has_ended(tid))
        return true;
    if (tracer && strcmp(tracer, "0") != 0)
        return fail(error, "pid %s is tracing it; detach that debugger or tracer first", tracer);
    return fail(error, "ptrace: %s; run as root", strerror(cause));
}

static bool is_halted(const struct halt *halt, size_t count, pid_t tid)
{
    for (size_t i = 0; i < count; i++) {
        if (halt->threads.items[i].tid == tid)
            return true;
    }
    return false;
}

static bool halt_listed(struct halt *halt, bool only_running, struct error *error)
{
    size_t known = halt->threads.count;
    pid_list tids = {0};
    bool ok = true;

    process_list_threads(halt->pid, &tids);

    /* While the process lives, its pid cannot have gone to another. */
    if (poll(&(struct pollfd){halt->pidfd, POLLIN, 0}, 1, 0) != 0)
        ok = fail(error, "it has ended");
    for (size_t i = 0; ok && i < tids.count; i++) {
        if (!is_halted(halt, known, tids.items[i]) &&
            (!only_running || thread_state(tids.items[i]) == 'R'))
            ok = seize(halt, tids.items[i], error);
    }
    vector_deinit(&tids);

    /* Even after a failure, so that the system calls of those seized are restarted. */
    for (size_t i = known; i < halt->threads.count; i++)
        ok &= await_halt(halt, &halt->threads.items[i], error);
    return ok;
}

static void drop_departed(struct halt *halt)
{
    size_t kept = 0;

    vector_each (thread, &halt->threads) {
        if (thread->tid)
            halt->threads.items[kept++] = *thread;
    }
    halt->threads.count = kept;
}

bool halt_all(struct halt *halt, struct error *error)
{
    if (!halt->complete_since)
        halt->complete_since = monotonic_now();
    setpriority(PRIO_PROCESS, gettid(), HALTING_NICENESS);

    /* Those that still run may start others. */
    for (bool found_more = true; found_more;) {
        size_t known = halt->threads.count;

        if (!halt_listed(halt, false, error))
            return false;
        found_more = halt->threads.count > known;
        drop_departed(halt);
    }
    if (!halt->threads.count)
        return fail(error, "it has ended");

    pid_t sharer = relative_sharing_memory(halt);
    return !sharer ||
           fail(error, "pid %d shares its memory without being one of its threads", sharer);
}

bool halt_running(struct halt *halt, struct error *error)
{
    bool ok = halt_listed(halt, true, error);

    drop_departed(halt);
    return ok;
}

void halt_release(struct halt *halt, pid_t except)
{
    vector_each (thread, &halt->threads) {
        if (thread->tid && thread->tid != except) {
            ptrace(PTRACE_DETACH, thread->tid, 0, 0);
            thread->tid = 0;
        }
    }
    drop_departed(halt);
    if (halt->complete_since && monotonic_now() - halt->complete_since > halt->longest)
        halt->longest = monotonic_now() - halt->complete_since;
    halt->complete_since = 0;
}

struct stop halt_step(struct halt *halt, struct halted_thread *thread, int signal)
{
    ptrace(PTRACE_SYSCALL, thread->tid, 0, (long)signal);
    return await_stop(halt, thread);
}

bool halt_settle(struct halt *halt, struct halted_thread *thread, int signal, struct error *error)
{
    resume_to_halt(thread, signal);
    return await_halt(halt, thread, error) && (thread->tid || fail(error, "it has ended"));
}

bool halt_run_through(struct halt *halt, struct halted_thread *thread, long number)
{
    uint64_t deadline = monotonic_now() + PATIENCE;
    struct stop stop = {STOP_SYSTEM_CALL, 0};
    bool entered = false, returned = false;
    struct error ignored;

    thread->may_exec = true;
    while (!returned && monotonic_now() < deadline) {
        struct __ptrace_syscall_info call = {0};

        stop = halt_step(halt, thread, stop.signal);
        if (stop.kind == STOP_ENDED || stop.kind == STOP_TIMED_OUT) {
            thread->tid = 0;
            return false;
        }
        if (stop.kind == STOP_HALTED) {
            stop.signal = 0;
            break;
        }
        ptrace(PTRACE_GET_SYSCALL_INFO, thread->tid, sizeof(call), &call);
        returned = entered && call.op == PTRACE_SYSCALL_INFO_EXIT;
        entered = call.op == PTRACE_SYSCALL_INFO_ENTRY && (long)call.entry.nr == number;
    }
    return halt_settle(halt, thread, stop.signal, &ignored) && returned;
}

bool halt_store_registers(const struct halted_thread *thread, struct error *error)
{
    return ptrace(PTRACE_SETREGS, thread->tid, 0, &thread->registers) == 0 ||
           fail(error, "cannot set the registers of its thread %d: %m", thread->tid);
}

struct tracer {
    struct halt *halt;
    halt_job *job;
    void *context;
    struct error *error;
    bool ok;
};

static void *trace(void *argument)
{
    struct tracer *tracer = argument;

    prctl(PR_SET_TIMERSLACK, 1);
    tracer->ok = tracer->job(tracer->halt, tracer->context, tracer->error);
    halt_release(tracer->halt, 0);
    return NULL;
}

/* An exec waits until the threads that it kills are reaped, and PTRACE_SEIZE waits for the exec. */
static void reap_all(pid_t pid)
{
    pid_list tids = {0};

    process_list_threads(pid, &tids);
    vector_each (tid, &tids)
        reap(pid, *tid);
    vector_deinit(&tids);
}

/* On a thread of its own, as only a tracer's end lets go of a tracee that has not stopped. */
bool halt_run(struct halt *halt, halt_job *job, void *context, struct error *error)
{
    struct tracer tracer = {halt, job, context, error, false};
    pthread_t thread;

    errno = pthread_create(&thread, NULL, trace, &tracer);
    if (errno)
        return fail(error, "cannot start a thread: %m");
    for (;;) {
        struct timespec deadline = timespec_of(monotonic_now() + REAPING_PERIOD);

        if (pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline) == 0)
            break;
        reap_all(halt->pid);
    }
    vector_deinit(&halt->threads);
    return tracer.ok;
}
