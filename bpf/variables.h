/* The sampler's variables, which the daemon reaches as two structs. */
#pragma once

#include "bpf/events.h"

#define SMALL_RING (2 << 20)

/* Set before loading, so that the verifier leaves out what a run does not need. */
struct sampler_constants {
    __u32 follow_mode;
    __u32 pid_namespace; /* the daemon's */
    __u64 cgroup_id;

    __u64 max_stack;
    __u64 byte_budget;
    __u64 wake_threshold; /* bytes in the ring */

    /*
     * A CPU needs one slot of scratch space if all programs run with interrupts off. Otherwise each
     * that cannot be preempted takes the next while it runs, and the first is for one that can.
     */
    __u32 slots_a_cpu;
    __u32 timing; /* of samples, for benchmarks */

    /* A tick that is later than this found the whole machine stopped, and not just the timer. */
    __u64 longest_delay;

    __u64 waits_a_window, events_a_window; /* for each place or kind; from --frequency */
    __u64 event_blocks[MAX_EVENT_KINDS];   /* 0 to make a block grow with the rate */
};

struct cpu_pace {
    __u32 period; /* of its timer */
    __u8 is_slow; /* as no followed task has used it of late */
    __u8 is_used; /* the daemon clears it */
};

struct sampler_variables {
    __u32 sampling;
    __u32 missed_hotplug; /* the ring was full; the daemon clears it */
    __u32 ring_is_small;
    __u32 met_large_stack; /* for a small ring; the daemon clears it */
    __u64 lost_samples, lost_waits, lost_allocations, lost_releases, lost_events[MAX_EVENT_KINDS];
    __u64 timed_samples, timed_nanoseconds;
    struct cpu_pace paces[CPU_LIMIT];

    /*
     * A bit for each process whose mappings the daemon should track. Every fork sets or clears the
     * new pid's bit, so none need be cleared at exit.
     */
    __u64 marked[PID_LIMIT / 64];
};

#define CONSTANTS_SECTION ".rodata.given"

#ifdef __bpf__
const volatile struct sampler_constants given __attribute__((section(CONSTANTS_SECTION)));
struct sampler_variables shared;
#endif
