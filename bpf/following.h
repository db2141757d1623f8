/* Which tasks are sampled, and their pids as the daemon sees them. */
#pragma once

#include "bpf/kernel_types.h"
#include "bpf/variables.h"

enum {
    INITIAL_PID_NAMESPACE = 0xeffffffc,
    MAX_NESTING = 32
};

/* Global functions are verified only once, and a loop must hold little else than a call of one. */
__noinline __weak __u32 number_if_ours(__u64 address)
{
    struct upid *number = (struct upid *)address;

    return BPF_CORE_READ(number, ns, ns.inum) == given.pid_namespace ? BPF_CORE_READ(number, nr)
                                                                     : 0;
}

/* 0 if the daemon's namespace cannot see it. */
__noinline __u32 number_in_namespace(__u64 pid_address)
{
    struct pid *pid = (struct pid *)pid_address;
    __u32 deepest = BPF_CORE_READ(pid, level);
    void *numbers = (void *)pid + bpf_core_field_offset(pid->numbers);

    for (__u32 level = 0; level <= MAX_NESTING; level++) {
        __u32 number = number_if_ours((__u64)numbers + level * bpf_core_type_size(struct upid));

        if (number || level == deepest)
            return number;
    }
    return 0;
}

static __always_inline __u32 process_id(struct task_struct *task)
{
    if (given.pid_namespace == INITIAL_PID_NAMESPACE)
        return task->tgid;
    return number_in_namespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline __u32 thread_id(struct task_struct *task)
{
    if (given.pid_namespace == INITIAL_PID_NAMESPACE)
        return task->pid;
    return number_in_namespace((__u64)BPF_CORE_READ(task, thread_pid));
}

__noinline int is_within_cgroup(__u64 cgroup_address)
{
    struct cgroup *cgroup = (struct cgroup *)cgroup_address;

    for (int level = 0; level < MAX_NESTING && cgroup; level++) {
        if (BPF_CORE_READ(cgroup, kn, id) == given.cgroup_id)
            return true;
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }
    return false;
}

static __always_inline __u64 *mark_word(__u32 pid)
{
    __u64 index = pid / 64;

    barrier_var(index);
    return &shared.marked[index % (PID_LIMIT / 64)];
}

static __always_inline bool is_marked(__u32 pid)
{
    return *mark_word(pid) >> (pid % 64) & 1;
}

static __always_inline void set_mark(__u32 pid, bool on)
{
    __u64 bit = 1ULL << (pid % 64);

    if (on == is_marked(pid))
        return;
    if (on)
        __sync_fetch_and_or(mark_word(pid), bit);
    else
        __sync_fetch_and_and(mark_word(pid), ~bit);
}

/* A quick test that all tasks pass which are followed, or were. */
static __always_inline bool may_be_followed(struct task_struct *task)
{
    return task->pid && (given.follow_mode == FOLLOW_ALL ||
                         given.pid_namespace != INITIAL_PID_NAMESPACE || is_marked(task->tgid));
}

/* The task's pid if it is to be sampled, else 0. */
static __always_inline __u32 followed_pid(struct task_struct *task)
{
    __u32 pid = process_id(task);

    if (!pid || given.follow_mode == FOLLOW_ALL)
        return pid;
    if (given.follow_mode == FOLLOW_MARKED)
        return is_marked(pid) ? pid : 0;
    if (!is_within_cgroup((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp)))
        return 0;
    set_mark(pid, true);
    return pid;
}
