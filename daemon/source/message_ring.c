#include "daemon/source/message_ring.h"

#include <bpf/bpf.h>
#include <malloc.h>
#include <sys/epoll.h>

#include "lib/base/clock.h"

#define FIRST_CALM (5 * SECOND)
#define CALM_BYTES_A_MILLISECOND (SMALL_RING / 128)

/* The kernel returns from the exchange only when no program still writes to the earlier ring. */
static bool exchange(struct message_ring *ring, size_t size)
{
    /* Edge-triggered, as a ring counts as readable from its first byte. */
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    struct bpf_ring next;

    if (!bpf_ring_create(&next, size, ring->bpf->largest_message))
        return false;

    /* Programs see the new ring long before that. */
    ring->bpf->shared->ring_is_small = size == SMALL_RING;
    if (epoll_ctl(ring->wake_fd, EPOLL_CTL_ADD, next.fd, &event) != 0 ||
        bpf_map_update_elem(ring->bpf->rings, &(uint32_t){0}, &next.fd, BPF_ANY) != 0) {
        ring->bpf->shared->ring_is_small = ring->current.size == SMALL_RING;
        bpf_ring_destroy(&next);
        return false;
    }
    ring->retired = ring->current;
    ring->current = next;
    return true;
}

bool message_ring_open(struct message_ring *ring, struct error *error)
{
    ring->calm_since = monotonic_now();
    ring->calm_needed = FIRST_CALM;
    return exchange(ring, ring->bpf->ring_size) || bpf_step_failed("make the BPF ring", error);
}

void message_ring_close(struct message_ring *ring)
{
    bpf_ring_destroy(&ring->retired);
    bpf_ring_destroy(&ring->current);
}

/* If an exchange fails, the ring stays as it is. */
void message_ring_fit(struct message_ring *ring, uint64_t now)
{
    if (!ring->bpf->ring_may_shrink || ring->retired.consumer)
        return;

    bool is_small = ring->current.size == SMALL_RING;
    bool is_pressed =
        __atomic_exchange_n(&ring->bpf->shared->met_large_stack, 0, __ATOMIC_RELAXED) ||
        bpf_ring_backlog(&ring->current) > SMALL_RING / 2;
    uint64_t calm = now - ring->calm_since;

    if (!is_pressed && calm < ring->calm_needed)
        return;
    is_pressed |=
        ring->consumed - ring->consumed_by_then > calm / MILLISECOND * CALM_BYTES_A_MILLISECOND;
    if (is_pressed == is_small && exchange(ring, is_small ? ring->bpf->ring_size : SMALL_RING) &&
        is_small)
        ring->calm_needed *= 2;
    if (!is_pressed)
        malloc_trim(0); /* what the last burst took goes back too */
    ring->calm_since = now;
    ring->consumed_by_then = ring->consumed;
}

static struct bpf_ring *oldest(struct message_ring *ring)
{
    if (ring->retired.consumer && !bpf_ring_backlog(&ring->retired))
        bpf_ring_destroy(&ring->retired);
    return ring->retired.consumer ? &ring->retired : &ring->current;
}

const struct message_header *message_ring_peek(struct message_ring *ring)
{
    const struct message_header *message;
    bool is_busy;

    /* It is busy for microseconds, with interrupts off. */
    do
        message = bpf_ring_peek(oldest(ring), &is_busy);
    while (is_busy);
    return message;
}

void message_ring_pop(struct message_ring *ring)
{
    ring->consumed += bpf_ring_pop(oldest(ring));
}
