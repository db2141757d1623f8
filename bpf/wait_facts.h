/* What BPF finds out about a wait. The daemon makes a reason of it. */
#pragma once

#include <linux/types.h>

/* In nanoseconds; bpf/waits.h explains them. */
enum {
    WAIT_HEAD = 250000,
    WAIT_TAIL_UNIT = 10000000,
};

/* A wait is taken to pass through these in order. A preempted thread skips the first. */
enum wait_phase {
    PHASE_BLOCKED,
    PHASE_THROTTLED, /* it could run, but its cgroup has used up its quota */
    PHASE_READY,
    PHASE_COUNT,
};

enum wait_flag {
    WAIT_FOR_IO = 1 << 0,    /* the kernel counts it as iowait */
    WAIT_STOPPED = 1 << 1,   /* by a signal, a debugger or a freezer */
    WAIT_THROTTLED = 1 << 2, /* as it began */
    WAIT_32_BIT = 1 << 3,    /* its system calls have other numbers */
};

struct wait_cause {
    __u64 woken;        /* when it could run again; 0 if it is still blocked */
    __u64 arguments[3]; /* of the system call */
    __s32 system_call;  /* negative if the thread entered the kernel in another way */
    __u16 file_mode;    /* of the first argument, if that is an open descriptor; else 0 */
    __u16 flags;        /* of enum wait_flag */
};

struct wait_outcome {
    __u64 length[PHASE_COUNT];

    /*
     * Of a wait whose stack was sent: the heads of others, to add to its own time. Of any other:
     * whole units of tails, in place of its own time.
     */
    __u64 stands_for[PHASE_COUNT];

    __u64 waker_scale;       /* who woke it was looked at for one such wait in so many; or 0 */
    struct wait_cause cause; /* only if its stack was not sent */
};
