/* Turns what hooks report into the metrics of --alloc, and follows each sampled block to its end.
 */
#pragma once

#include "daemon/core/event.h"
#include "daemon/output/recorder.h"
#include "daemon/process/process.h"
#include "lib/base/id_map.h"

enum {
    METRIC_ALLOCATED = 1,
    METRIC_LIVE,
    METRIC_RESIDENT,
};

/* Zero the rest. */
struct allocations {
    struct recorder *recorder;
    uint64_t least_period;
    uint64_t frequency; /* above which the period grows; 0 if it is fixed */

    uint64_t period, window_start, window_samples;
    uint64_t last_holding;
    size_t held_bytes;   /* of the daemon's memory */
    struct id_map heaps; /* by pid */
    VECTOR(struct heap *) ended;
};

void allocations_deinit(struct allocations *self);

/* `sample` has the scale of an EVENT_ALLOCATION as its weight. `stack` starts at the allocator. */
void allocations_add(struct allocations *self, struct process *process,
                     const struct recorded_sample *sample, const struct allocation_facts *facts,
                     const frames *stack);
void allocations_release(struct allocations *self, const struct event *event);

/* For an EVENT_LOSS of either kind. */
void allocations_lose(struct allocations *self, const struct event *event);

/*
 * Its image has gone. What a process held at its end stays for a second, so that a recording which
 * ends with it shows what it never freed.
 */
void allocations_forget(struct allocations *self, const struct process *process, uint64_t now);

/* `sample` describes the process's main thread. */
void allocations_note_resident(struct allocations *self, const struct recorded_sample *sample);

/* After each drain. Returns whether `period` has changed. */
bool allocations_advance(struct allocations *self, uint64_t now);
