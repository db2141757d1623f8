#include "daemon/inject/borrow/ptrace_stop.h"

#include <errno.h>
#include <sys/uio.h>

#include "lib/base/clock.h"

#define CANCELLATION_PERIOD (10 * MILLISECOND)

enum {
    MAX_STEPS = 100000
};

static void forget_thread(struct ptrace_stop *stop)
{
    stop->tid = 0;
    stop->is_held = false;
}

/* Takes the trap's own signal away, as a stop with no signal. */
static struct stop next_stop(struct ptrace_stop *stop, uint64_t timeout)
{
    struct stop event = tracer_wait(&stop->tracer, timeout);
    siginfo_t signal = {0};

    /* A first thread's end is told only after the others', which other tracers may be keeping. */
    if (event.kind == STOP_NONE && !stop->is_let_run &&
        thread_state_read(stop->pidfd, stop->tid).activity == ACTIVITY_GONE)
        event.kind = STOP_ENDED;
    if (event.kind == STOP_ENDED)
        forget_thread(stop);
    else if (event.kind != STOP_NONE)
        stop->tid = event.tid;
    if (event.kind == STOP_SIGNAL && ptrace(PTRACE_GETSIGINFO, stop->tid, 0, &signal) == 0 &&
        trap_sent(&stop->trap, &signal)) {
        tracer_swallow();
        event.signal = 0;
    }
    return event;
}

static struct stop await_stop(struct ptrace_stop *stop, const atomic_bool *cancelled)
{
    for (;;) {
        struct stop event = next_stop(stop, CANCELLATION_PERIOD);

        if (event.kind != STOP_NONE || (cancelled && *cancelled))
            return event;
    }
}

/* A stop by job control would have ended the call anyway. So does a handler, in spite of this. */
static void repeat_interrupted_call(struct ptrace_stop *stop)
{
    if (stop->is_in_job_stop ||
        !(system_call_can_repeat(thread_interrupted_call(&stop->registers)) ||
          (thread_needs_restart_call(&stop->registers) && thread_has_seccomp(stop->tid))))
        return;
    thread_repeat_call(&stop->registers);
    thread_store(stop->tid, &stop->registers);
}

/* Delivers signals until the thread is in a stop that it can be taken from and put back into. */
static bool hold(struct ptrace_stop *stop, struct stop event)
{
    for (; event.kind != STOP_ENDED; event = await_stop(stop, NULL)) {
        if (event.kind == STOP_PLAIN && event.signal != SIGTRAP)
            stop->is_in_job_stop = true;
        if (event.kind == STOP_PLAIN || (event.kind == STOP_SIGNAL && !event.signal)) {
            if (!trap_is_pending(&stop->trap))
                break;
        } else {
            ptrace(PTRACE_INTERRUPT, stop->tid, 0, 0);
        }
        ptrace(PTRACE_CONT, stop->tid, 0, (long)(event.kind == STOP_SIGNAL ? event.signal : 0));
    }
    stop->is_held = event.kind != STOP_ENDED;

    struct thread_rest rest = {&stop->seen.call, stop->seen.pc};
    bool has_rested =
        stop->seen.activity != ACTIVITY_RUNNING && !stop->has_run && !stop->is_let_run;
    if (stop->is_held && !thread_load(stop->tid, has_rested ? &rest : NULL, &stop->registers))
        stop->registers = (thread_registers){0};
    return stop->is_held;
}

bool ptrace_stop_settle(struct ptrace_stop *stop, int signal)
{
    return hold(stop, (struct stop){signal ? STOP_SIGNAL : STOP_SYSTEM_CALL, signal, stop->tid});
}

/* A sleep that runs to its end leaves this alone, but the interruption has written to it. */
static void exchange_remainder(struct ptrace_stop *stop, __typeof__(process_vm_readv) transfer)
{
    struct iovec ours = {&stop->remainder, sizeof(stop->remainder)};
    struct iovec theirs = {(void *)stop->seen.remainder, sizeof(stop->remainder)};

    if (stop->seen.remainder && transfer(stop->tid, &ours, 1, &theirs, 1, 0) < 0)
        stop->seen.remainder = 0;
}

static bool take_hold(struct ptrace_stop *stop, struct stop event)
{
    stop->stopped_at = monotonic_now();
    trap_clear(&stop->trap);
    if (!hold(stop, event))
        return false;
    stop->has_run |= stop->seen.activity == ACTIVITY_RUNNING ||
                     !thread_stands_at(&stop->registers, stop->seen.pc);
    if (stop->is_interrupted && !stop->has_run && thread_is_interrupted(&stop->registers))
        exchange_remainder(stop, process_vm_writev);
    repeat_interrupted_call(stop);
    return true;
}

static bool explain_refusal(struct ptrace_stop *stop, struct error *error)
{
    int cause = errno;
    uint64_t tracer = status_number(stop->tid, "TracerPid", 10);
    bool is_gone = thread_state_read(stop->pidfd, stop->tid).activity == ACTIVITY_GONE;

    stop->tid = 0;
    if (cause == ESRCH || is_gone)
        return true;
    errno = tracer ? EBUSY : cause;
    if (tracer)
        return fail(error, "pid %d is tracing it; detach that debugger or tracer first",
                    (int)status_number((pid_t)tracer, "Tgid", 10));
    return fail(error, "ptrace: %m; run as root");
}

static bool is_unchanged(const struct ptrace_stop *stop)
{
    struct thread_state now = thread_state_read(stop->pidfd, stop->tid);

    return now.activity == stop->seen.activity && now.pc == stop->seen.pc &&
           memcmp(&now.call, &stop->seen.call, sizeof(now.call)) == 0;
}

/* The breakpoint is a fence: a thread that wakes cannot get into another call before it is stopped.
 */
static bool seize(void *context, struct error *error)
{
    struct ptrace_stop *stop = context;

    if (ptrace(PTRACE_SEIZE, stop->tid, 0, PTRACE_O_TRACESYSGOOD) != 0)
        return explain_refusal(stop, error);
    if (!trap_set(&stop->trap, stop->tid, !stop->seen.swaps_signal_mask))
        return errno == ESRCH || fail(error, "perf_event_open: %m; run as root");
    if (stop->seen.activity != ACTIVITY_RUNNING)
        trap_add_breakpoint(&stop->trap, stop->seen.pc);
    if (stop->seen.activity == ACTIVITY_RESTARTABLE) {
        exchange_remainder(stop, process_vm_readv);
        stop->is_interrupted = is_unchanged(stop) && ptrace(PTRACE_INTERRUPT, stop->tid, 0, 0) == 0;
    }
    return true;
}

bool ptrace_stop_is_fenced(const struct ptrace_stop *stop)
{
    return stop->is_held || (stop->seen.activity == ACTIVITY_TIMED && stop->trap.breakpoint >= 0 &&
                             is_unchanged(stop));
}

/* The kernel no longer says which sleep it is going on with, but the arguments are the same. */
static uint64_t remainder_of(const struct thread_state *state, const struct thread_state *earlier)
{
    bool goes_on =
        state->call.number == SYS_restart_syscall && state->tid == earlier->tid &&
        memcmp(state->call.arguments, earlier->call.arguments, sizeof(state->call.arguments)) == 0;

    return goes_on ? earlier->remainder : state->remainder;
}

bool ptrace_stop_begin(struct ptrace_stop *stop, const struct thread_state *state,
                       struct error *error)
{
    uint64_t remainder = remainder_of(state, &stop->seen);

    *stop = (struct ptrace_stop){stop->pid, stop->pidfd, state->tid, .seen = *state};
    stop->seen.remainder = remainder;

    bool is_allowed = tracer_run(&stop->tracer, seize, stop, error);
    if (!is_allowed || !stop->tid)
        ptrace_stop_end(stop);
    return is_allowed;
}

struct wait {
    struct ptrace_stop *stop;
    uint64_t timeout;
};

static bool await_task(void *context, struct error *error)
{
    const struct wait *wait = context;
    struct stop event = next_stop(wait->stop, wait->timeout);

    (void)error;
    return event.kind != STOP_NONE && take_hold(wait->stop, event);
}

bool ptrace_stop_await(struct ptrace_stop *stop, uint64_t timeout)
{
    struct error unused;

    return stop->tid &&
           tracer_run(&stop->tracer, await_task, &(struct wait){stop, timeout}, &unused);
}

/* So that a wait which starts again ends when it would have. */
static void deduct_hold(struct ptrace_stop *stop)
{
    struct timespec left;
    struct iovec ours = {&left, sizeof(left)}, theirs = {(void *)stop->seen.timeout, sizeof(left)};

    if (!stop->seen.timeout || !stop->is_interrupted || stop->has_run ||
        !thread_stands_at(&stop->registers, stop->seen.pc) ||
        !thread_is_interrupted(&stop->registers) ||
        process_vm_readv(stop->tid, &ours, 1, &theirs, 1, 0) != sizeof(left))
        return;

    struct timespec held = timespec_of(monotonic_now() - stop->stopped_at);
    bool borrows = left.tv_nsec < held.tv_nsec;
    if (left.tv_sec < held.tv_sec + borrows)
        left = (struct timespec){0};
    else
        left = (struct timespec){left.tv_sec - held.tv_sec - borrows,
                                 (left.tv_nsec + borrows * SECOND) - held.tv_nsec};
    process_vm_writev(stop->tid, &ours, 1, &theirs, 1, 0);
}

/* A thread that we have interrupted or signalled must not find out. */
static bool detach(void *context, struct error *error)
{
    struct ptrace_stop *stop = context;

    (void)error;
    trap_clear(&stop->trap);
    if (!stop->is_held && !stop->is_let_run) {
        bool is_coming = stop->is_interrupted || trap_is_pending(&stop->trap);
        struct stop event = is_coming ? await_stop(stop, NULL) : next_stop(stop, 0);

        if (event.kind != STOP_NONE)
            take_hold(stop, event);
    }
    if (!stop->is_held)
        return false;
    deduct_hold(stop);
    return ptrace(PTRACE_DETACH, stop->tid, 0, 0) == 0;
}

void ptrace_stop_end(struct ptrace_stop *stop)
{
    struct error unused;

    if (stop->tid && stop->tracer.tid)
        tracer_run(&stop->tracer, detach, stop, &unused);
    trap_clear(&stop->trap);
    tracer_end(&stop->tracer);
    forget_thread(stop);
}

static bool store_task(void *context, struct error *error)
{
    struct ptrace_stop *stop = context;

    (void)error;
    return thread_store(stop->tid, &stop->registers);
}

void ptrace_stop_store(struct ptrace_stop *stop)
{
    struct error unused;

    tracer_run(&stop->tracer, store_task, stop, &unused);
}

struct stop ptrace_stop_step(struct ptrace_stop *stop, int signal, const atomic_bool *cancelled)
{
    struct stop event;

    do {
        ptrace(PTRACE_SYSCALL, stop->tid, 0, (long)signal);
        event = await_stop(stop, cancelled);
        signal = 0;
    } while (event.kind == STOP_SIGNAL && !event.signal);
    return event;
}

struct run {
    struct ptrace_stop *stop;
    struct system_call *call; /* to stop before; or NULL, to stop after the one in hand */
    const atomic_bool *cancelled;
};

static bool has_arrived(const struct run *run)
{
    struct __ptrace_syscall_info seen = {0};

    ptrace(PTRACE_GET_SYSCALL_INFO, run->stop->tid, sizeof(seen), &seen);
    if (!run->call)
        return seen.op == PTRACE_SYSCALL_INFO_EXIT;
    memcpy(run->call->arguments, seen.entry.args, sizeof(run->call->arguments));
    return seen.op == PTRACE_SYSCALL_INFO_ENTRY && system_call_is(&seen, run->call);
}

static bool run_task(void *context, struct error *error)
{
    const struct run *run = context;
    struct ptrace_stop *stop = run->stop;
    struct stop event = {0};

    (void)error;
    stop->is_let_run = true;
    for (int i = 0; i < MAX_STEPS && !stop->is_in_job_stop; i++) {
        event =
            ptrace_stop_step(stop, event.kind == STOP_SIGNAL ? event.signal : 0, run->cancelled);
        stop->is_held = event.kind != STOP_NONE && event.kind != STOP_ENDED;
        if (!stop->is_held)
            return false;
        if (event.kind == STOP_SYSTEM_CALL && has_arrived(run))
            return run->call || hold(stop, event);
        stop->is_in_job_stop = event.kind == STOP_PLAIN && event.signal != SIGTRAP;
    }
    if (event.kind == STOP_SIGNAL)
        hold(stop, event);
    return false;
}

bool ptrace_stop_run_to(struct ptrace_stop *stop, struct system_call *call,
                        const atomic_bool *cancelled)
{
    struct error unused;

    return stop->is_held &&
           tracer_run(&stop->tracer, run_task, &(struct run){stop, call, cancelled}, &unused);
}

bool ptrace_stop_finish_call(struct ptrace_stop *stop, const atomic_bool *cancelled)
{
    return ptrace_stop_run_to(stop, NULL, cancelled);
}
