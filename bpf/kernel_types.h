/* The few kernel fields that the programs read. CO-RE finds them in the running kernel. */
#pragma once

#include <stdbool.h>

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "machine/task.bpf.h"

/* The kernel's helpers refuse an address with a tag. */
#define read_user(to, size, from) bpf_probe_read_user(to, size, untagged(from))
#define read_user_text(to, size, from) bpf_probe_read_user_str(to, size, untagged(from))

#define PF_EXITING 0x00000004
#define PF_IO_WORKER 0x00000010
#define PF_FORKNOEXEC 0x00000040
#define PF_KTHREAD 0x00200000

#define TASK_STOPPED 0x0004
#define TASK_TRACED 0x0008
#define TASK_FROZEN 0x8000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct kernfs_node {
    __u64 id;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct mm_struct {
    unsigned long start_stack, end_code;
};

struct cfs_rq {
    int throttle_count;
    __u64 throttled_clock_self_time, throttled_clock_pelt_time, throttled_clock_task_time;
};

struct sched_entity {
    __u64 sum_exec_runtime, prev_sum_exec_runtime;
    struct cfs_rq *cfs_rq;
};

struct inode {
    unsigned short i_mode;
};

struct file {
    struct inode *f_inode;
    void *private_data;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct sock_common {
    __be16 skc_dport;
    __u16 skc_num;
};

struct sock {
    struct sock_common __sk_common;
};

struct socket {
    struct sock *sk;
};

struct task_struct {
    unsigned int __state, flags;
    unsigned int in_execve : 1, in_iowait : 1, frozen : 1;
    void *stack;
    struct sched_entity se;
    struct files_struct *files;
    int pid, tgid;
    struct task_struct *group_leader, *real_parent;
    struct pid *thread_pid;
    struct css_set *cgroups;
    struct mm_struct *mm;
    unsigned long sas_ss_sp, sas_ss_size;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop
