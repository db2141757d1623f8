/* How much time a tick of a CPU's timer stands for. */
#pragma once

#include "bpf/message.h"

struct timer_state {
    __u64 last_tick; /* when it was due */
    __u64 period;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct timer_state);
} timers SEC(".maps");

static __always_inline struct cpu_pace *current_pace(void)
{
    return &shared.paces[bpf_get_smp_processor_id() % CPU_LIMIT];
}

/* For a tick that has found a followed task. */
static __always_inline void note_cpu_used(__u64 now)
{
    struct cpu_pace *pace = current_pace();

    if (pace->is_used)
        return;
    pace->is_used = true;

    struct message_header message = {now, .kind = MESSAGE_CPU_USED,
                                     .place = bpf_get_smp_processor_id()};
    if (pace->is_slow)
        wake_daemon(&message);
}

/*
 * The time since the last tick. That is one period, unless the kernel has skipped ticks, as it does
 * in silence when interrupts were off or took too long. Whole periods keep the trace small.
 */
static __always_inline __u64 tick_weight(__u64 now)
{
    __u32 first = 0;
    struct timer_state *timer = bpf_map_lookup_elem(&timers, &first);
    __u64 current = current_pace()->period;

    if (!timer)
        return current;

    __u64 elapsed = now - timer->last_tick;
    if (timer->period != current) {
        /* A new period restarts the timer, so this also stands for the part cut off the old. */
        __u64 most = timer->period + current;

        *timer = (struct timer_state){now, current};
        return elapsed < most ? elapsed / 1000 * 1000 : most;
    }
    if (elapsed < current) {
        timer->last_tick = now; /* the earlier ones were all late */
        return current;
    }

    __u64 weight = elapsed - elapsed % current;
    timer->last_tick += weight;
    return weight - current <= given.longest_delay ? weight : current;
}
