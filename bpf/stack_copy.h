/* Decides which of a thread's memory a sample needs, and copies it. */
#pragma once

#include "bpf/runtime_stacks_x86_64.h"

/* By pid; written by the daemon. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 4096);
    __type(key, __u32);
    __type(value, struct stack_hints);
} hints SEC(".maps");

/* Kernel threads have none; nor has a process that is leaving, or halfway through exec. */
static __always_inline bool has_user_side(struct task_struct *task)
{
    return !(task->flags & (PF_KTHREAD | PF_IO_WORKER)) && task->mm && task->mm->end_code;
}

/* Adds the current task's registers and stacks to this CPU's message. */
static __always_inline void copy_user_side(struct task_struct *task, struct stack_message *message)
{
    message->is_32_bit = !read_user_registers(task, message->registers);

    __u64 sp = message->registers[REGISTER_SP];
    if (sp - task->sas_ss_sp < task->sas_ss_size) {
        __u64 top = task->sas_ss_sp + task->sas_ss_size;

        message_add_region(sp - RED_ZONE_SIZE, RED_ZONE_SIZE + top - sp);
        sp = interrupted_stack_pointer(top);
        if (!sp)
            return;
    }

    __u32 pid = message->header.pid;
    const struct stack_hints *known = bpf_map_lookup_elem(&hints, &pid);

    if (!known)
        add_native_stack(task, message, sp);
    else if (known->runtime == HINTS_BEAM)
        add_beam_stacks(task, message, sp, &known->beam);
    else if (known->runtime == HINTS_GHC)
        add_ghc_stacks(task, message, sp, &known->ghc);
    else
        add_go_stacks(task, message, sp);
}
