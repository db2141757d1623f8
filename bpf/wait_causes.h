/* Reads from a task why it is off the CPU. */
#pragma once

#include "bpf/events.h"
#include "bpf/kernel_types.h"
#include "machine/task.bpf.h"

enum {
    FILE_TYPE_MASK = 0170000,
    FILE_TYPE_SOCKET = 0140000,
    SHORTEST_THROTTLING = 100000, /* nanoseconds */
};

/* NULL unless `number` is an open descriptor of the task's. */
static __always_inline struct file *file_of(struct task_struct *task, __u32 number)
{
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    void *file = NULL;

    if (number < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + number);
    return file;
}

/* All but `woken`. The facts hold until the task has run again. */
static __always_inline void read_wait_cause(struct task_struct *task, __u32 flags,
                                            struct wait_cause *cause)
{
    if (!read_system_call(task, &cause->system_call, cause->arguments))
        flags |= WAIT_32_BIT;
    if (BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait))
        flags |= WAIT_FOR_IO;
    if (bpf_core_field_exists(task->frozen) && BPF_CORE_READ_BITFIELD_PROBED(task, frozen))
        flags |= WAIT_STOPPED;

    struct file *file = file_of(task, cause->arguments[0]);
    cause->file_mode = file ? BPF_CORE_READ(file, f_inode, i_mode) : 0;
    cause->flags = flags;
}

static __always_inline __u32 flags_of_blocked(struct task_struct *task)
{
    return task->__state & (TASK_STOPPED | TASK_TRACED | TASK_FROZEN) ? WAIT_STOPPED : 0;
}

/* Whether the kernel was built with limits on a cgroup's CPU time. */
static __always_inline bool kernel_throttles(void)
{
    return bpf_core_field_exists(((struct cfs_rq *)0)->throttle_count) &&
           bpf_core_field_exists(((struct sched_entity *)0)->cfs_rq);
}

static __always_inline __u32 flags_of_preempted(struct task_struct *task)
{
    return kernel_throttles() && task->se.cfs_rq->throttle_count ? WAIT_THROTTLED : 0;
}

/*
 * The time for which a cgroup's queue on one CPU was throttled, by its own limit or an ancestor's.
 * It grows as each throttling ends. Older kernels keep it under other names.
 */
static __always_inline __u64 *throttled_clock(struct cfs_rq *queue)
{
    if (bpf_core_field_exists(queue->throttled_clock_self_time))
        return &queue->throttled_clock_self_time;
    if (bpf_core_field_exists(queue->throttled_clock_pelt_time))
        return &queue->throttled_clock_pelt_time;
    return &queue->throttled_clock_task_time;
}

/* For a task that is about to wait for a CPU. */
static __always_inline void note_queue(struct task_struct *task, struct wait_state *wait)
{
    if (!kernel_throttles())
        return;

    struct cfs_rq *queue = task->se.cfs_rq;
    wait->queue = (__u64)queue;
    wait->queue_throttled = *throttled_clock(queue);
}

/* How much of the `ready` nanoseconds since `note_queue` the task was throttled for. */
static __always_inline __u64 throttled_time(const struct wait_state *wait, __u64 ready)
{
    __u64 clock;

    if (!kernel_throttles() || ready < SHORTEST_THROTTLING ||
        bpf_probe_read_kernel(&clock, sizeof(clock), throttled_clock((void *)wait->queue)) != 0)
        return 0;
    if (clock <= wait->queue_throttled)
        return wait->flags & WAIT_THROTTLED ? ready : 0; /* it was moved off that queue */
    return clock - wait->queue_throttled < ready ? clock - wait->queue_throttled : ready;
}
