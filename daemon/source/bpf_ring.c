#include "daemon/source/bpf_ring.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/memory.h"

bool bpf_ring_create(struct bpf_ring *ring, size_t size, size_t largest_message)
{
    AUTO_CLOSE int fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "kiri_ring", 0, 0, size, NULL);

    if (fd < 0)
        return false;

    size_t page = getpagesize(), mapped_size = page + size + BPF_RINGBUF_HDR_SZ + largest_message;
    void *consumer = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (consumer == MAP_FAILED)
        return false;

    void *producer = mmap(NULL, mapped_size, PROT_READ, MAP_SHARED, fd, page);
    if (producer == MAP_FAILED) {
        munmap(consumer, page);
        return false;
    }
    *ring = (struct bpf_ring){take_fd(&fd), consumer, producer, size, mapped_size};
    return true;
}

void bpf_ring_destroy(struct bpf_ring *ring)
{
    if (!ring->consumer)
        return;
    munmap(ring->consumer, getpagesize());
    munmap((void *)ring->producer, ring->mapped_size);
    close(ring->fd);
    ring->consumer = NULL;
}

static const uint32_t *oldest_header(const struct bpf_ring *ring)
{
    const uint8_t *data = (const uint8_t *)ring->producer + getpagesize();

    return (const uint32_t *)(data + (*ring->consumer & (ring->size - 1)));
}

const void *bpf_ring_peek(const struct bpf_ring *ring, bool *busy)
{
    *busy = false;
    if (*ring->consumer == __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE))
        return NULL;

    const uint32_t *header = oldest_header(ring);
    *busy = __atomic_load_n(header, __ATOMIC_ACQUIRE) & BPF_RINGBUF_BUSY_BIT;
    return *busy ? NULL : (const uint8_t *)header + BPF_RINGBUF_HDR_SZ;
}

size_t bpf_ring_pop(struct bpf_ring *ring)
{
    uint64_t size = (BPF_RINGBUF_HDR_SZ + *oldest_header(ring) + 7) & ~UINT64_C(7);

    __atomic_store_n(ring->consumer, *ring->consumer + size, __ATOMIC_RELEASE);
    return size;
}
