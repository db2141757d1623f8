/*
 * Reads a BPF ring buffer. Unlike libbpf's reader it can look at a message and leave it there,
 * which merging by time needs.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bpf_ring {
    uint64_t *consumer;       /* NULL if not mapped */
    const uint64_t *producer; /* followed by the data, mapped twice so that no message wraps */
    size_t size;
};

/* Leaves the cause in errno. */
bool bpf_ring_map(struct bpf_ring *ring, int fd, size_t size);
void bpf_ring_unmap(struct bpf_ring *ring);

/* The oldest message; NULL if there is none, or (`*busy`) if it is still being written. */
const void *bpf_ring_peek(const struct bpf_ring *ring, bool *busy);
void bpf_ring_pop(struct bpf_ring *ring);
