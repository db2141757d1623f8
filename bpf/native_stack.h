/* The stack that the stack pointer is on. */
#pragma once

#include "bpf/message.h"
#include "machine/task.bpf.h"

enum {
    /* How far below its top a stack pointer may be, and still be taken to be on that stack. */
    MAIN_STACK_REACH = 128 << 20,
    THREAD_STACK_REACH = 8 << 20,

    FOREIGN_STACK_WINDOW = 32 << 10,
};

/* The bytes from `sp` to the top of the stack that it is on. */
static __always_inline __u64 stack_depth(struct task_struct *task, __u64 sp)
{
    __u64 in_main = task->mm->start_stack - sp;
    __u64 in_thread = thread_stack_top(task) - sp;

    if (in_main <= MAIN_STACK_REACH)
        return in_main + sizeof(__u64);
    if (task->pid != task->tgid && (in_thread <= THREAD_STACK_REACH || in_thread <= max_stack))
        return in_thread;
    return FOREIGN_STACK_WINDOW;
}

static __always_inline void add_native_stack(struct task_struct *task, __u64 sp)
{
    message_add_region(sp - RED_ZONE_SIZE, RED_ZONE_SIZE + stack_depth(task, sp));
}
