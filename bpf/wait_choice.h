/* Which waits and wakers have their stacks sent, and how many others each then stands for. */
#pragma once

#include "bpf/message.h"

enum {
    WINDOW_SHIFT = 27, /* rates are measured over 134 ms */
    PLACE_SLOTS = 256,
    MAX_HALVINGS = 15,
    HEADS_MEMORY = 32, /* chosen waits */
    MAX_TAIL_UNITS = 1000,
};

enum {
    WHOLE_CPU = PLACE_SLOTS, /* stacks that this CPU has sent */
    WOKEN_TAILS,             /* units of tails that followed threads have ended on it */
    RATE_SLOTS,
};

struct rate {
    __u32 window, count, previous_count;
};

/* Waits begun at each place, then the two slots above. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, RATE_SLOTS);
    __type(key, __u32);
    __type(value, struct rate);
} rates SEC(".maps");

/* Fading sums of the heads of waits that were not chosen. */
struct heads {
    __u64 measured;
    __u64 estimated; /* from the chosen ones */
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 2 * PLACE_SLOTS); /* while blocked, and after */
    __type(key, __u32);
    __type(value, struct heads);
} heads SEC(".maps");

static __always_inline struct rate *current_rate(__u32 slot, __u64 now)
{
    struct rate *rate = bpf_map_lookup_elem(&rates, &slot);
    __u32 window = now >> WINDOW_SHIFT;

    if (rate && rate->window != window)
        *rate = (struct rate){window, 0, rate->window + 1 == window ? rate->count : 0};
    return rate;
}

/*
 * Counts `size` at a slot. The scale if it is chosen, else 0. That depends on the size and the past
 * alone, so there is no bias.
 */
static __always_inline __u32 choose(__u32 slot, __u32 size, __u64 now)
{
    struct rate *here = current_rate(slot, now), *sent = current_rate(WHOLE_CPU, now);

    if (!here || !sent)
        return 0;
    here->count += size;

    __u32 recent = here->count > here->previous_count ? here->count : here->previous_count;
    __u32 scale = 1 + recent / (given.waits_a_window + 1) / size;

    /* Many places together could still be too much: each further quota halves the chance. */
    __u32 halvings = sent->count / (2 * given.waits_a_window);
    scale <<= halvings < MAX_HALVINGS ? halvings : MAX_HALVINGS;
    if (bpf_get_prandom_u32() % scale)
        return 0;
    sent->count++;
    return scale;
}

static __always_inline __u32 choose_wait(__u32 place, __u64 now)
{
    return choose(place % PLACE_SLOTS, 1, now);
}

/* The longer the tail, the likelier its waker is to be chosen. */
static __always_inline __u32 choose_waker_of_tail(__u64 tail, __u64 now)
{
    __u64 units = tail / WAIT_TAIL_UNIT + 1;

    return choose(WOKEN_TAILS, units < MAX_TAIL_UNITS ? units : MAX_TAIL_UNITS, now);
}

/* Counts further stacks, or large ones, as that many waits, so that fewer are chosen after them. */
static __always_inline void count_extra(__u32 slot, __u64 count, __u64 now)
{
    struct rate *rate = count ? current_rate(slot, now) : NULL;

    if (rate)
        rate->count += count;
}

/*
 * The time of other waits that this one stands for, in one phase. Copying its stack may have made
 * it longer than they were, so its estimate is corrected by how far the recent ones were off.
 */
static __always_inline __u64 share_of_heads(const struct wait_state *wait, bool blocked, __u64 head)
{
    __u32 slot = 2 * (wait->place % PLACE_SLOTS) + blocked;
    struct heads *here = bpf_map_lookup_elem(&heads, &slot);

    if (!here || wait->scale == 1)
        return 0;
    if (!wait->scale) {
        here->measured += head;
        return 0;
    }
    if (!head)
        return 0;

    __u64 estimate = (wait->scale - 1) * head;
    here->estimated += estimate;

    __u64 share = (estimate << 16) / here->estimated * here->measured >> 16;
    here->measured -= here->measured / HEADS_MEMORY;
    here->estimated -= here->estimated / HEADS_MEMORY;
    return share;
}
