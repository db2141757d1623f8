#include "daemon/inject/patch/standstill.h"

#include "daemon/inject/patch/shared_memory.h"
#include "daemon/inject/patch/signal_returns.h"
#include "lib/base/clock.h"

#define MAX_RESIDENT (128 * MIB)
#define LONGEST_HOLD (40 * MILLISECOND)
#define LONGEST_FIRST_HOLD SECOND /* of a launched command, which waits for its patches */

enum {
    MAX_THREADS = 64
};

bool standstill_is_possible(pid_t pid)
{
    return status_number(pid, "RssAnon", 10) * KIB + status_number(pid, "VmSwap", 10) * KIB <=
               MAX_RESIDENT &&
           status_number(pid, "Threads", 10) <= MAX_THREADS;
}

static bool has_thread(const struct standstill *standstill, pid_t tid)
{
    vector_each (stop, &standstill->others) {
        if ((*stop)->seen.tid == tid)
            return true;
    }
    return false;
}

static bool can_stand_still(const struct ptrace_stop *held, const struct thread_state *state)
{
    return state->activity == ACTIVITY_GONE ||
           (state->activity != ACTIVITY_COMMITTED &&
            !thread_is_unsafe_to_trace(held->pid, held->pidfd, state));
}

/* So that none is stopped in vain. */
static bool can_all_stand_still(const struct ptrace_stop *held, const pid_list *tids)
{
    vector_each (tid, tids) {
        struct thread_state state = thread_state_read(held->pidfd, *tid);

        if (!can_stand_still(held, &state))
            return false;
    }
    return tids->count <= MAX_THREADS;
}

static bool add_thread(struct standstill *standstill, const struct ptrace_stop *held, pid_t tid)
{
    struct thread_state state = thread_state_read(held->pidfd, tid);
    struct ptrace_stop *stop = allocate(1, sizeof(*stop));
    struct error ignored;

    *stop = (struct ptrace_stop){held->pid, held->pidfd, .seen = state};
    vector_push(&standstill->others, stop);
    return state.activity == ACTIVITY_GONE ||
           (can_stand_still(held, &state) && ptrace_stop_begin(stop, &state, &ignored));
}

static bool await_thread(struct ptrace_stop *stop, uint64_t deadline)
{
    while (stop->tid && !ptrace_stop_is_fenced(stop)) {
        if (monotonic_now() > deadline)
            return false;
        ptrace_stop_await(stop, MILLISECOND);
    }
    return true;
}

/* Until its stop a thread may start others, so this goes on until it finds no new one. */
static bool stop_others(struct standstill *standstill, const struct ptrace_stop *held,
                        uint64_t deadline)
{
    bool is_done = true;

    for (size_t known = SIZE_MAX; is_done && known != standstill->others.count;) {
        pid_list tids = {0};

        known = standstill->others.count;
        process_list_threads(held->pid, &tids);
        is_done = known || can_all_stand_still(held, &tids);
        vector_each (tid, &tids) {
            if (is_done && *tid != held->tid && !has_thread(standstill, *tid))
                is_done = add_thread(standstill, held, *tid) && monotonic_now() < deadline;
        }
        for (size_t i = known; i < standstill->others.count; i++)
            is_done = is_done && await_thread(standstill->others.items[i], deadline);
        vector_deinit(&tids);
    }
    return is_done;
}

bool standstill_begin(struct standstill *standstill, struct borrower *borrower, struct range code,
                      address_list *resumptions)
{
    uint64_t deadline = borrower->may_hold_long ? monotonic_now() + LONGEST_FIRST_HOLD
                                                : borrower->held_since + LONGEST_HOLD;
    struct error ignored;

    if (!stop_others(standstill, &borrower->stop, deadline) || memory_is_shared(borrower->stop.pid))
        return false;
    vector_push(resumptions, THREAD_PC(borrower->stop.registers));
    vector_each (stop, &standstill->others) {
        if ((*stop)->is_held)
            vector_push(resumptions, THREAD_PC((*stop)->registers));
    }
    return process_memory_look(&borrower->memory, &ignored) &&
           signal_returns_find(&(struct return_search){&borrower->memory, code, deadline},
                               resumptions);
}

void standstill_end(struct standstill *standstill)
{
    vector_each (stop, &standstill->others) {
        ptrace_stop_end(*stop);
        free(*stop);
    }
    vector_deinit(&standstill->others);
}
