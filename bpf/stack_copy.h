/* Decides which of a thread's memory a sample needs, and copies it. */
#pragma once

#include "bpf/message.h"
#include "bpf/stack_hints.h"
#include "bpf/task_x86_64.h"

enum {
    /* How far below its top a stack pointer may be, and still be taken to be on that stack. */
    MAIN_STACK_REACH = 128 << 20,
    THREAD_STACK_REACH = 8 << 20,

    FOREIGN_STACK_WINDOW = 32 << 10,
};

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

/* The bytes from `sp` to the top of the stack that it is on. */
static __always_inline __u64 stack_depth(struct task_struct *task, __u64 sp)
{
    __u64 in_main = task->mm->start_stack - sp;
    __u64 in_thread = thread_pointer(task) - sp; /* glibc and musl keep it above the stack */

    if (in_main <= MAIN_STACK_REACH)
        return in_main + sizeof(__u64);
    if (task->pid != task->tgid && (in_thread <= THREAD_STACK_REACH || in_thread <= max_stack))
        return in_thread;
    return FOREIGN_STACK_WINDOW;
}

/* Adds the current task's registers and stacks to this CPU's message. */
static __always_inline void copy_user_side(struct task_struct *task, struct stack_message *message)
{
    read_user_registers(task, message->registers);

    __u64 sp = message->registers[REGISTER_SP];
    if (sp - task->sas_ss_sp < task->sas_ss_size) {
        __u64 top = task->sas_ss_sp + task->sas_ss_size;

        message_add_region(sp - RED_ZONE_SIZE, RED_ZONE_SIZE + top - sp);
        sp = interrupted_stack_pointer(top);
        if (!sp)
            return;
    }
    message_add_region(sp - RED_ZONE_SIZE, RED_ZONE_SIZE + stack_depth(task, sp));
}
