/*
 * A timer on each CPU that is online, which runs a BPF program and reports on processes. Timers
 * that threads inherit would not do: a new period does not reach those.
 */
#pragma once

#include "daemon/source/perf_ring.h"
#include "daemon/source/source.h"

struct cpu_timer {
    int fd; /* -1 while the CPU is offline */
    struct perf_ring ring;
    VECTOR(int) event_fds; /* those of --event, and their links */
};

struct cpu_timers {
    /* Set by the owner, and borrowed. */
    int program, event_program;
    const struct source_options *options;
    int wake_fd; /* an epoll set, which gets each ring */
    struct perf_consumer *consumer;

    VECTOR(struct cpu_timer) by_cpu;
};

bool cpu_timers_open(struct cpu_timers *timers, struct error *error);
void cpu_timers_deinit(struct cpu_timers *timers);

/* Restarts each with the consumer's period. */
void cpu_timers_restart(struct cpu_timers *timers);

/* Empties the rings into the consumer's queue. */
void cpu_timers_drain(struct cpu_timers *timers);

/*
 * For a CPU that came or went at `time`. The kernel stops the timer of one that goes offline for
 * good, so it gets a new one when it is back.
 */
bool cpu_timers_follow_hotplug(struct cpu_timers *timers, size_t cpu, uint64_t time,
                               struct error *error);
