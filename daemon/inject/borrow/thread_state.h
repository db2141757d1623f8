/*
 * What a thread is doing, as /proc tells without disturbing it. Stopping a sleeping thread
 * interrupts its system call, and only some calls go on afterwards exactly as they would have.
 */
#pragma once

#include "arch/borrow.h"
#include "daemon/core/task.h"

/* From the best to borrow. */
enum activity {
    ACTIVITY_STOPPED,     /* by job control */
    ACTIVITY_RUNNING,     /* or waiting for a CPU */
    ACTIVITY_RESTARTABLE, /* in a call that loses nothing by a stop */
    ACTIVITY_TIMED,       /* in a call whose timeout a stop would lengthen */
    ACTIVITY_COMMITTED,   /* in a call that may have done a part of its work, or is not known */
    ACTIVITY_GONE,        /* or one of the kernel's workers */
};

struct thread_state {
    pid_t tid;
    enum activity activity;
    uint64_t pc, sp; /* unless it is running */
    struct system_call call;
    uint64_t remainder; /* where the kernel writes the time left of an interrupted sleep, or 0 */
    uint64_t timeout;   /* a timespec that the kernel counts down and starts again with, or 0 */
    bool swaps_signal_mask; /* for as long as the call lasts */
};

/* The thread may also be of a process that shares the memory of `pidfd`'s. */
struct thread_state thread_state_read(int pidfd, pid_t tid);

/* Whether a call that has failed with EINTR has done nothing, unlike close. */
bool system_call_can_repeat(long number);

bool thread_has_seccomp(pid_t tid);

/*
 * The kernel does not drop a signal that a traced thread ignores, such as a child's SIGCHLD. It
 * wakes that thread or, if that is stopped, another. Whether that might end a system call of
 * either.
 */
bool thread_is_unsafe_to_trace(pid_t pid, int pidfd, const struct thread_state *state);

/* Appends the processes that the thread has started. */
void thread_list_children(pid_t pid, pid_t tid, pid_list *children);
