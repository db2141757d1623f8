/*
 * A timer on each CPU that is online, which runs a BPF program and reports on processes. Timers
 * that threads inherit would not do: a new period does not reach those, nor a tick a short thread.
 *
 * A CPU that no followed task has used of late ticks slowly, to spare its other work. Each tick
 * weighs its own period, so totals stay right, and the first that finds such a task ends that.
 */
#pragma once

#include "bpf/variables.h"
#include "daemon/source/perf_ring.h"
#include "daemon/source/source.h"

struct cpu_timer {
    int fd; /* -1 while the CPU is offline */
    uint64_t fast_until;
    struct perf_ring ring;
    VECTOR(int) event_fds; /* those of --event, and their links */
};

struct cpu_timers {
    /* Set by the owner, and borrowed. */
    int program, event_program;
    const struct source_options *options;
    int wake_fd; /* an epoll set, which gets each ring */
    struct perf_consumer *consumer;
    struct cpu_pace *paces;

    VECTOR(struct cpu_timer) by_cpu;
    uint64_t period_due;
};

bool cpu_timers_open(struct cpu_timers *timers, struct error *error);
void cpu_timers_deinit(struct cpu_timers *timers);

/* Gives each a new period, if it is time for that. */
bool cpu_timers_vary(struct cpu_timers *timers, uint64_t now);

/* For a slow one that has found a followed task. */
void cpu_timers_hasten(struct cpu_timers *timers, size_t cpu);

/* Empties the rings into the consumer's queue. */
void cpu_timers_drain(struct cpu_timers *timers);

/*
 * For a CPU that came or went at `time`. The kernel stops the timer of one that goes offline for
 * good, so it gets a new one when it is back.
 */
bool cpu_timers_follow_hotplug(struct cpu_timers *timers, size_t cpu, uint64_t time,
                               struct error *error);
