/*
 * A capture that follows pointers from frame to frame takes long however few bytes it copies. So
 * that this distorts no more than a large stack may, only one tick in a few is then sampled.
 */
#pragma once

#include "bpf/current_thread.h"

enum {
    CAPTURE_BUDGET = 14000, /* nanoseconds a tick */
    MOST_TICKS_A_SAMPLE = 4,
    COST_SMOOTHING = 8,
    COSTLY_CAPTURES = 1 << CAPTURE_python | 1 << CAPTURE_v8,
};

struct capture_cost {
    __u64 usual; /* nanoseconds, of late */
    __u32 draw;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct capture_cost);
} capture_costs SEC(".maps");

/* NULL if the process has no such capture. */
static __always_inline struct capture_cost *capture_cost_of(__u32 pid)
{
    const struct runtime_settings *settings = thread_settings(pid);
    __u32 first = 0;

    return settings && (settings->active & COSTLY_CAPTURES)
               ? bpf_map_lookup_elem(&capture_costs, &first)
               : NULL;
}

/* How many ticks this one stands for; 0 if it is passed over. */
static __always_inline __u64 choose_tick(struct capture_cost *cost)
{
    __u64 ticks = cost->usual / CAPTURE_BUDGET + 1;

    cost->draw += GOLDEN_RATIO;
    return cost->draw * ticks >> 32 ? 0 : ticks;
}

static __always_inline void note_cost(struct capture_cost *cost, __u64 spent)
{
    __u64 most = MOST_TICKS_A_SAMPLE * CAPTURE_BUDGET - 1;

    cost->usual += (spent < most ? spent : most) / COST_SMOOTHING - cost->usual / COST_SMOOTHING;
}
