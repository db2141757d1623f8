/*
 * Looks each call's arguments up in a trie, and counts the outcomes. Only counts leave the kernel.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
 */
#include <linux/errno.h>

#include "bpf/kernel_types.h"
#include "bpf/tables.h"
#include "machine/task.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define SIGNAL_GROUP_EXIT 0x00000004
#define ROOT_BIT (1ULL << 63)

enum {
    INSERTION_TRIES = 4
};

struct signal_struct {
    struct {
        int counter;
    } live;
    unsigned int flags;
} __attribute__((preserve_access_index));

struct task_struct___tables {
    __u64 self_exec_id;
    struct signal_struct *signal;
} __attribute__((preserve_access_index));

struct edge {
    __u64 parent, argument;
};

/* Allocated in advance, so that an insertion never fails for want of memory. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, TABLE_CAPACITY);
    __type(key, struct edge);
    __type(value, __u64);
} trie SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct table_counts);
} counts SEC(".maps");

/* The main threads of the probed processes. */
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, __u32);
} leaders SEC(".maps");

__u64 last_node;
bool leader_left_early;

enum outcome {
    OLD,
    NEW,
    UNPLACED
};

/* Moves `node` to its child. Of the threads that race to add one, the kernel lets one succeed. */
static __always_inline enum outcome take_step(__u64 *node, __u64 argument)
{
    struct edge edge = {*node, argument};

    for (int try = 0; try < INSERTION_TRIES; try++) {
        __u64 *known = bpf_map_lookup_elem(&trie, &edge);

        if (known) {
            *node = *known;
            return OLD;
        }

        __u64 fresh = __sync_fetch_and_add(&last_node, 1);
        int result = bpf_map_update_elem(&trie, &edge, &fresh, BPF_NOEXIST);
        if (result == 0) {
            *node = fresh;
            return NEW;
        }
        if (result == -E2BIG)
            break;
    }
    return UNPLACED;
}

SEC("uprobe")
int on_call(struct pt_regs *registers)
{
    union probe_plan plan = {.cookie = bpf_get_attach_cookie(registers)};
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 first = 0;
    struct table_counts *tally = bpf_map_lookup_elem(&counts, &first);

    if (!tally || !plan.widths ||
        (plan.awaits_exec && (BPF_CORE_READ(task, group_leader, flags) & PF_FORKNOEXEC)))
        return 0;

    __u64 arguments[MAX_TABLE_STEPS + 1] = {0};
    read_arguments(registers, arguments);

    /* A cache would not outlive an exec, nor would the meaning of a pointer. */
    __u32 image = BPF_CORE_READ((struct task_struct___tables *)task, self_exec_id);
    __u64 node = ROOT_BIT | (__u64)plan.serial << 32 | image;
    __u32 new_steps = 0, steps;

    for (steps = 0; steps < MAX_TABLE_STEPS; steps++) {
        __u32 width = plan.widths >> 4 * steps & 15;
        __u64 argument = plan.first_register ? arguments[steps + 1] : arguments[steps];

        if (!width)
            break;

        enum outcome outcome = take_step(&node, argument << (64 - 8 * width));
        if (outcome == UNPLACED) {
            __sync_fetch_and_add(&tally->unplaced, 1);
            return 0;
        }
        new_steps |= outcome << steps;
    }
    /* Atomic, since a probe can be preempted by another on the same CPU. */
    for (__u32 step = 0; step < steps; step++)
        __sync_fetch_and_add(new_steps >> step & 1 ? &tally->new[step] : &tally->old[step], 1);
    return 0;
}

/* A probe ends with its thread. The daemon learns of that too late to tell who ran on after it. */
SEC("tp_btf/sched_process_exit")
int on_exit_of_thread(void *arguments)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct signal_struct *group = BPF_CORE_READ((struct task_struct___tables *)task, signal);

    (void)arguments;
    if (bpf_task_storage_get(&leaders, task, NULL, 0) && BPF_CORE_READ(group, live.counter) > 0 &&
        !(BPF_CORE_READ(group, flags) & SIGNAL_GROUP_EXIT))
        leader_left_early = true;
    return 0;
}
