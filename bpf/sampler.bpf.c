/* The sampler's entry points. SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "bpf/following.h"
#include "bpf/stack_copy.h"
#include "bpf/waits.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* Written by the daemon. */
__u32 sampling;
__u64 period;

__u64 lost_samples;

/* What samples cost in here, for benchmarks. */
const volatile bool timing;
__u64 timed_samples, timed_nanoseconds;

struct timer_state {
    __u64 last_tick, period;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct timer_state);
} timers SEC(".maps");

/* A new period restarts the timer, so its first tick also stands for the part cut off the old. */
static __always_inline __u64 tick_weight(__u64 now)
{
    __u32 first = 0;
    struct timer_state *timer = bpf_map_lookup_elem(&timers, &first);
    __u64 current = period, weight = current;

    if (!timer)
        return weight;
    if (timer->period != current) {
        __u64 elapsed = (now - timer->last_tick) / 1000 * 1000, most = timer->period + current;

        weight = elapsed < most ? elapsed : most;
    }
    *timer = (struct timer_state){now, current};
    return weight;
}

SEC("perf_event")
int on_tick(struct bpf_perf_event_data *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 now = bpf_ktime_get_ns(), weight = tick_weight(now);
    __u32 pid = sampling ? followed_pid(task) : 0;
    struct stack_message *message = pid ? current_message() : NULL;

    if (!message)
        return 0;
    message_init(message,
                 (struct message_header){now, pid, thread_id(task), MESSAGE_RUNNING, 0, weight});
    if (interrupted_the_kernel(context)) {
        long size = bpf_get_stack(context, message->data, MAX_KERNEL_FRAMES * sizeof(__u64), 0);

        message->data_size = size > 0 ? size : 0;
        message->kernel_frame_count = message->data_size / sizeof(__u64);
    }
    if (has_user_side(task))
        copy_user_side(task, message);
    if (!message_send(message))
        __sync_fetch_and_add(&lost_samples, 1);
    if (timing) {
        __sync_fetch_and_add(&timed_nanoseconds, bpf_ktime_get_ns() - now);
        __sync_fetch_and_add(&timed_samples, 1);
    }
    return 0; /* perf_event itself records nothing */
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
    struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];
    __u32 pid = child->pid == child->tgid ? process_id(child) : 0;

    if (pid) {
        set_mark(pid, is_marked(process_id(parent)));
        followed_pid(child);
    }
    return 0;
}

/* Comes just before exec's events, so a process that has joined the cgroup is marked in time. */
SEC("tp_btf/task_rename")
int on_rename(void *arguments)
{
    (void)arguments;
    followed_pid(bpf_get_current_task_btf());
    return 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    if (sampling) {
        begin_wait((void *)arguments[1], arguments[0] & 1);
        end_wait((void *)arguments[2]);
    }
    return 0;
}

SEC("iter/task")
int on_scan(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;

    if (task)
        scan_task(task, context->meta->seq);
    return 0;
}
