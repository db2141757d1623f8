/*
 * Reads a BPF ring buffer. Unlike libbpf's reader it can look at a message and leave it there,
 * which merging by time needs.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bpf_ring {
    int fd;
    uint64_t *consumer;       /* NULL if not mapped */
    const uint64_t *producer; /* then the data, and its start again so that no message wraps */
    size_t size, mapped_size;
};

/* Leaves the cause in errno. */
bool bpf_ring_create(struct bpf_ring *ring, size_t size, size_t largest_message);
void bpf_ring_destroy(struct bpf_ring *ring);

static inline size_t bpf_ring_backlog(const struct bpf_ring *ring)
{
    return __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE) - *ring->consumer;
}

/* The oldest message; NULL if there is none, or (`*busy`) if it is still being written. */
const void *bpf_ring_peek(const struct bpf_ring *ring, bool *busy);
/* Returns the bytes that it frees. */
size_t bpf_ring_pop(struct bpf_ring *ring);
