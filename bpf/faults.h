/* Tells the daemon which instructions fault, as a function may be left there before it is counted.
 */
#pragma once

#include "bpf/following.h"
#include "bpf/message.h"
#include "machine/task.bpf.h"

enum {
    FAULT_SIGNALS = 1 << 4 | 1 << 7 | 1 << 8 | 1 << 11, /* SIGILL, SIGBUS, SIGFPE and SIGSEGV */
    FAULT_RETOLD_AFTER = 1000000000,                    /* nanoseconds */
};

struct fault_place {
    __u64 pid, pc;
};

/* When each was last told. Some runtimes fault many thousand times a second. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1024);
    __type(key, struct fault_place);
    __type(value, __u64);
} faults SEC(".maps");

/* The current task is about to take this signal. */
static __always_inline void tell_of_fault(__u32 signal)
{
    if (signal >= 32 || !(FAULT_SIGNALS >> signal & 1))
        return;

    struct task_struct *task = bpf_get_current_task_btf();
    __u64 pc, sp, now = bpf_ktime_get_ns();
    __u32 pid = followed_pid(task);

    if (!pid)
        return;
    read_user_position(task, &pc, &sp);

    struct fault_place place = {pid, pc};
    struct message_header message = {now, pid, thread_id(task), MESSAGE_FAULT, .weight = place.pc};
    __u64 *told = bpf_map_lookup_elem(&faults, &place);

    if ((!told || now - *told >= FAULT_RETOLD_AFTER) && send(&message, sizeof(message)))
        bpf_map_update_elem(&faults, &place, &now, BPF_ANY);
}
