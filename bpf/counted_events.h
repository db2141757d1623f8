/*
 * Samples the events of --event. The kernel reports every one of a software event, and this picks
 * one at random from each block of them, so that totals are right to within a block.
 */
#pragma once

#include "bpf/following.h"
#include "bpf/stack_copy.h"

enum {
    EVENT_WINDOW = 125000000 /* nanoseconds */
};

struct event_choice {
    __u64 window_start, sent; /* in that window */
    __u64 block, passed, chosen;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, MAX_EVENT_KINDS);
    __type(key, __u32);
    __type(value, struct event_choice);
} event_choices SEC(".maps");

/* Doubles after each quota, and halves for each window that used less than half of one. */
static __always_inline void adapt_block(struct event_choice *choice, __u64 now)
{
    __u64 windows = (now - choice->window_start) / EVENT_WINDOW;

    if (choice->sent >= given.events_a_window && !windows)
        choice->block *= 2;
    else if (windows && choice->sent < given.events_a_window / 2)
        choice->block >>= windows < 32 ? windows : 32;
    else if (!windows)
        return;
    choice->window_start = now;
    choice->sent = 0;
}

/* How many events this one stands for; 0 if it is passed over. A quiet spell ends a large block. */
static __always_inline __u64 choose_event(__u32 kind, __u64 now)
{
    struct event_choice *choice = bpf_map_lookup_elem(&event_choices, &kind);
    __u64 fixed = given.event_blocks[kind % MAX_EVENT_KINDS];

    if (!choice)
        return 0;
    if (choice->passed >= choice->block ||
        (!fixed && now - choice->window_start > 2 * EVENT_WINDOW)) {
        adapt_block(choice, now);
        choice->block = fixed ?: choice->block ?: 1;
        choice->chosen = bpf_get_prandom_u32() % choice->block;
        choice->passed = 0;
    }
    if (choice->passed++ != choice->chosen)
        return 0;
    choice->sent++;
    return choice->block;
}

static __always_inline void sample_event(struct bpf_perf_event_data *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 kind = bpf_get_attach_cookie(context) % MAX_EVENT_KINDS, pid = followed_pid(task);
    __u64 now = bpf_ktime_get_ns(), count = pid ? choose_event(kind, now) : 0;

    if (count && !send_interrupted(context, (struct message_header){
                                                now, pid, thread_id(task), MESSAGE_EVENT, kind,
                                                count * context->sample_period * WEIGHT_UNIT}))
        __sync_fetch_and_add(&shared.lost_events[kind], 1);
}
