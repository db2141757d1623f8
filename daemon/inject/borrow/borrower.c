#include "daemon/inject/borrow/borrower.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>

#include "lib/base/clock.h"

#define GLANCE MILLISECOND /* how often a running thread is checked for having gone to sleep */
#define WATCH (10 * MILLISECOND) /* likewise, a sleeping one's fellows for having woken */
#define TURN (120 * MILLISECOND) /* after which another thread is tried */
#define LONGEST_NAP (20 * MILLISECOND)

void borrower_init(struct borrower *borrower, pid_t pid, int pidfd)
{
    *borrower = (struct borrower){
        .memory = PROCESS_MEMORY_CLOSED,
        .stop = {pid, .pidfd = pidfd},
        .injector = {&borrower->stop, .memory = &borrower->memory},
    };
}

static struct thread_state state_of(const struct borrower *borrower, pid_t tid)
{
    return thread_state_read(borrower->stop.pidfd, tid);
}

static bool is_unsafe(const struct borrower *borrower, const struct thread_state *state)
{
    return thread_is_unsafe_to_trace(borrower->stop.pid, borrower->stop.pidfd, state);
}

struct choice {
    struct thread_state best;
    size_t candidates;
};

/*
 * Among equals it takes turns, beginning with the last, at which few signals are aimed. A running
 * thread may stay in the kernel or get no CPU, so on every other turn a sleeping one goes first.
 */
static struct choice choose_thread(const struct borrower *borrower, size_t turn)
{
    enum activity favourite = turn % 2 ? ACTIVITY_RESTARTABLE : ACTIVITY_RUNNING;
    struct choice choice = {.best.activity = ACTIVITY_GONE};
    pid_list tids = {0};

    process_list_threads(borrower->stop.pid, &tids);
    for (size_t i = 0; i < tids.count && choice.best.activity != favourite; i++) {
        struct thread_state state =
            state_of(borrower, tids.items[tids.count - 1 - (turn + i) % tids.count]);

        if (state.activity <= ACTIVITY_TIMED && is_unsafe(borrower, &state))
            state.activity = ACTIVITY_COMMITTED;
        choice.candidates += state.activity <= ACTIVITY_TIMED;
        if (state.activity < choice.best.activity || state.activity == favourite)
            choice.best = state;
    }
    vector_deinit(&tids);
    return choice;
}

static bool await_thread(struct borrower *borrower, uint64_t timeout)
{
    if (!ptrace_stop_await(&borrower->stop, timeout))
        return false;
    borrower->held_since = monotonic_now();
    borrower->has_let_run |= borrower->stop.has_run;

    /* It may have forked on its way to the stop. */
    if (is_unsafe(borrower,
                  &(struct thread_state){borrower->stop.tid, .activity = ACTIVITY_STOPPED}))
        borrower_release(borrower);
    return borrower->stop.is_held;
}

/* A thread that we have interrupted is on its way to the stop, whatever it seems to do. */
static bool has_moved_on(const struct borrower *borrower)
{
    const struct ptrace_stop *stop = &borrower->stop;

    if (stop->is_interrupted)
        return false;

    struct thread_state now = state_of(borrower, stop->tid);
    return now.activity > ACTIVITY_RUNNING &&
           (stop->seen.activity != ACTIVITY_TIMED || now.activity != ACTIVITY_TIMED ||
            now.pc != stop->seen.pc);
}

/* Stays with the traced thread until it is held, or another is more promising. */
static enum patience attend(struct borrower *borrower, uint64_t began)
{
    bool is_asleep = borrower->stop.seen.activity == ACTIVITY_TIMED;
    uint64_t turn_ends = monotonic_now() + TURN;

    while (!await_thread(borrower, is_asleep ? WATCH : GLANCE) && borrower->stop.tid) {
        enum patience patience = borrower->patience(borrower, monotonic_now() - began);
        bool is_turn_over = monotonic_now() > turn_ends;

        if (patience == PATIENCE_OVER || (patience == PATIENCE_LET_GO && is_turn_over))
            return patience;
        if (has_moved_on(borrower) || (is_turn_over && !is_asleep))
            break;
        if (is_asleep) {
            struct choice other = choose_thread(borrower, 0);

            if ((other.best.activity < ACTIVITY_TIMED && other.best.tid != borrower->stop.tid) ||
                (is_turn_over && other.candidates > 1))
                break;
        }
    }
    return PATIENCE_WAIT;
}

static bool has_ended(const struct borrower *borrower)
{
    return poll(&(struct pollfd){borrower->stop.pidfd, POLLIN, 0}, 1, 0) != 0;
}

bool borrower_hold(struct borrower *borrower, struct error *error)
{
    uint64_t began = monotonic_now();

    for (size_t turn = 0; !borrower->stop.is_held; turn++) {
        borrower_release(borrower);

        struct thread_state best = choose_thread(borrower, turn).best;
        uint64_t waited = monotonic_now() - began;
        if (has_ended(borrower) ||
            (borrower->memory.fd >= 0 && !process_memory_is_current(&borrower->memory)))
            return fail(error, "it has ended or called exec");
        if (best.activity <= ACTIVITY_TIMED && !ptrace_stop_begin(&borrower->stop, &best, error) &&
            !(error->number == EBUSY && borrower->outwaits_debuggers))
            return false;

        bool is_traced = borrower->stop.tid;
        enum patience patience = is_traced ? attend(borrower, began) : PATIENCE_WAIT;
        if (borrower->stop.is_held)
            break;
        borrower_release(borrower);
        if (patience == PATIENCE_OVER || borrower->patience(borrower, waited) == PATIENCE_OVER)
            return fail(error, "none of its threads could be stopped without disturbing it");
        if (!is_traced)
            sleep_for(MIN(LONGEST_NAP, 100 * MICROSECOND + waited / 500));
    }
    return true;
}

bool borrower_hold_if_running(struct borrower *borrower, pid_t tid, uint64_t timeout,
                              struct thread_state *state)
{
    uint64_t deadline = monotonic_now() + timeout;
    struct error ignored;

    borrower_release(borrower);
    *state = state_of(borrower, tid);
    if (state->activity != ACTIVITY_RUNNING || is_unsafe(borrower, state) ||
        !ptrace_stop_begin(&borrower->stop, state, &ignored))
        return false;
    while (!await_thread(borrower, GLANCE) && borrower->stop.tid && monotonic_now() < deadline &&
           !has_moved_on(borrower))
        continue;
    if (borrower->stop.is_held)
        return true;
    borrower_release(borrower);
    *state = state_of(borrower, tid);
    return false;
}

void borrower_pause_clock(struct borrower *borrower)
{
    injector_finish(&borrower->injector);
    if (borrower->stop.is_held && !borrower->may_hold_long)
        borrower->longest_hold =
            MAX(borrower->longest_hold, monotonic_now() - borrower->held_since);
}

void borrower_release(struct borrower *borrower)
{
    borrower->has_let_run |= borrower->stop.is_held;
    borrower_pause_clock(borrower);
    ptrace_stop_end(&borrower->stop);
    borrower->may_hold_long = false;
}

void borrower_yield(struct borrower *borrower)
{
    if (borrower->stop.is_held && !borrower->may_hold_long &&
        monotonic_now() - borrower->held_since > HOLD_BUDGET)
        borrower_release(borrower);
}

bool borrower_call(struct borrower *borrower, const struct system_call *call, uint64_t *result,
                   struct error *error)
{
    return borrower_hold(borrower, error) &&
           injector_call(&borrower->injector, call, result, error);
}
