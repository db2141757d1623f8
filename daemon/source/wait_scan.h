/*
 * Looks for waiting threads whose stacks BPF has not sent, and reads those stacks from outside.
 * A thread that was waiting when first seen is measured from then on. One in a wait that chance
 * passed over is sampled by the scans themselves, so that no long wait is left to chance.
 */
#pragma once

#include "daemon/source/bpf_sampler.h"
#include "daemon/source/event_queue.h"

struct wait_scan {
    uint64_t previous, due; /* 0 before the first */
};

void wait_scan_run(struct wait_scan *scan, struct sampler_bpf *bpf, struct event_queue *queue);
