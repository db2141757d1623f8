/*
 * When a process executes a setuid, setgid or unreadable program, the kernel removes its perf
 * events and reports that as an exit. This filter on the perf source's events notices, and turns
 * the CPU time that /proc shows from then on into samples of [not measured], so shares stay true.
 */
#pragma once

#include "daemon/core/event.h"
#include "daemon/core/warnings.h"

struct unmeasured {
    struct event_sink filter;
    struct event_sink *sink;
    uint64_t period;

    VECTOR(struct detached_process) detached;
    uint64_t scan_due;
    bool has_stopped;

    /* Programs may end before they are noticed, so the total is checked too. All in nanoseconds. */
    pid_list roots;
    uint64_t used_before, used; /* by the roots and their descendants */
    uint64_t accounted;         /* in all samples so far, lost ones too */
};

void unmeasured_init(struct unmeasured *self, uint64_t period);
void unmeasured_deinit(struct unmeasured *self);

/* Before `unmeasured_start`: this process is followed, and so are all its descendants. */
void unmeasured_add_root(struct unmeasured *self, pid_t pid);

/* Both while the timers run, so that all the time between them should have been sampled. */
void unmeasured_start(struct unmeasured *self);
void unmeasured_stop(struct unmeasured *self);

/* A sink that passes events on to `sink`. */
struct event_sink *unmeasured_filter(struct unmeasured *self, struct event_sink *sink);

/* After the events up to `now` have passed: adds those that stand for unmeasured time. */
void unmeasured_report(struct unmeasured *self, uint64_t now, struct warnings *warnings);
