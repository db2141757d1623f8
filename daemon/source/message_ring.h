/*
 * The ring from the sampler to the daemon. It starts with room for the largest stacks and for long
 * delays, shrinks once a recording has proved to need little, and grows back when that changes.
 */
#pragma once

#include "daemon/source/bpf_ring.h"
#include "daemon/source/bpf_sampler.h"

/* Zero it, and set the first two members. */
struct message_ring {
    const struct bpf_sampler *bpf;
    int wake_fd; /* an epoll set */
    struct bpf_ring current, retired;
    uint64_t consumed; /* bytes, in all */
    uint64_t calm_since, consumed_by_then, calm_needed;
};

bool message_ring_open(struct message_ring *ring, struct error *error);
void message_ring_close(struct message_ring *ring);

/* Before each drain. */
void message_ring_fit(struct message_ring *ring, uint64_t now);

/* The oldest message, or NULL. */
const struct message_header *message_ring_peek(struct message_ring *ring);
void message_ring_pop(struct message_ring *ring);
