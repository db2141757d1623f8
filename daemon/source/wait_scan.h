/*
 * Looks for threads deep in a wait whose stack BPF has not sent, because it began before the
 * recording or chance passed it over, and reads those stacks from outside.
 */
#pragma once

#include "daemon/source/bpf_sampler.h"
#include "daemon/source/event_queue.h"

/* Returns when the next scan is due. */
uint64_t scan_waits(const struct bpf_sampler *bpf, struct event_queue *queue);
