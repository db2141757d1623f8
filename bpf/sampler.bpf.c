/* The sampler's entry points. SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "bpf/allocations.h"
#include "bpf/costly_captures.h"
#include "bpf/counted_events.h"
#include "bpf/faults.h"
#include "bpf/following.h"
#include "bpf/stack_copy.h"
#include "bpf/ticks.h"
#include "bpf/waits.h"
#include "bpf/wakers.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

SEC("perf_event")
int on_tick(struct bpf_perf_event_data *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 now = bpf_ktime_get_ns(), weight = tick_weight(now);
    __u32 pid = shared.sampling ? followed_pid(task) : 0;
    struct capture_cost *cost = pid ? capture_cost_of(pid) : NULL;
    __u64 ticks = cost ? choose_tick(cost) : 1;

    if (pid)
        note_cpu_used(now);
    if (!pid || !ticks)
        return 0;
    change_slot(1);
    if (!send_interrupted(context, (struct message_header){now, pid, thread_id(task),
                                                           MESSAGE_RUNNING, 0, ticks * weight}))
        __sync_fetch_and_add(&shared.lost_samples, 1);
    change_slot(-1);
    if (cost)
        note_cost(cost, bpf_ktime_get_ns() - now);
    if (given.timing) {
        __sync_fetch_and_add(&shared.timed_nanoseconds, bpf_ktime_get_ns() - now);
        __sync_fetch_and_add(&shared.timed_samples, ticks);
    }
    return 0; /* perf_event itself records nothing */
}

SEC("perf_event")
int on_event(struct bpf_perf_event_data *context)
{
    if (shared.sampling) {
        change_slot(1);
        sample_event(context);
        change_slot(-1);
    }
    return 0;
}

SEC("uprobe")
int on_bell(struct pt_regs *context)
{
    __u64 arguments[ARGUMENT_COUNT];

    read_arguments(context, arguments);
    if (shared.sampling)
        hear_bell(arguments[0]);
    return 0;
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
    if (shared.sampling) {
        /* One moment for both threads, or the time in here would count as waiting for each. */
        __u64 now = bpf_ktime_get_ns();

        change_slot(1);
        end_wait((void *)arguments[2], now);
        end_missed_wait((void *)arguments[1], now);
        begin_wait((void *)arguments[1], arguments[0] & 1, now);
        change_slot(-1);
    }
    return 0;
}

/* Runs in the waker, before the thread is put on a queue. */
SEC("tp_btf/sched_waking")
int on_waking(__u64 *arguments)
{
    if (shared.sampling) {
        change_slot(1);
        note_waking((void *)arguments[0], arguments);
        change_slot(-1);
    }
    return 0;
}

/* After each of the many steps that take a CPU online or offline. */
SEC("tp_btf/cpuhp_exit")
int on_hotplug(__u64 *arguments)
{
    struct message_header message = {bpf_ktime_get_ns(), .kind = MESSAGE_HOTPLUG,
                                     .place = arguments[0]};

    if (!wake_daemon(&message))
        shared.missed_hotplug = true;
    return 0;
}

SEC("tp_btf/signal_deliver")
int on_signal(__u64 *arguments)
{
    tell_of_fault(arguments[0]);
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
