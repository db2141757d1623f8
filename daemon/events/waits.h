/*
 * Turns the beginnings, wakings and ends of waits into samples; bpf/waits.h explains the method.
 * Each phase of a wait is a sample of its own. Time is recorded as it passes, so that a wait which
 * never ends is there too.
 */
#pragma once

#include "daemon/core/event.h"
#include "daemon/output/recorder.h"
#include "lib/base/id_map.h"

struct waits {
    struct recorder *recorder;
    struct id_map open;    /* by tid */
    struct id_map latest;  /* by place, within a thread and within a process */
    struct id_map wakings; /* by the tid that was woken */
};

void waits_deinit(struct waits *waits);

/* Copies the stack. `thread` says who waits, and since when. */
void waits_begin(struct waits *waits, const struct recorded_sample *thread,
                 const struct event_sample *begin, struct wait_reason why, const frames *stack);

/* Copies the stack. It may come just before the beginning of the wait that it ends. */
void waits_wake(struct waits *waits, pid_t tid, const struct recorded_sample *waker,
                const frames *stack);

void waits_end(struct waits *waits, const struct event *end);

/* Charges a wait whose stack was not sent to the latest stack at its place. */
void waits_add_tail(struct waits *waits, const struct recorded_sample *thread,
                    const struct event *tail, struct wait_reason why);

/* For a thread that ran by `time`. A wait whose end was not seen is charged up to its waking. */
void waits_abandon(struct waits *waits, pid_t tid, uint64_t time);

/* Records every open wait up to `time`, and forgets places that have gone quiet. */
void waits_settle(struct waits *waits, uint64_t time);
