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

/* By pid: how much to copy of a stack whose top is not known, where the daemon has asked for more.
 */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1 << 14);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, __u32);
    __type(value, __u32);
} windows SEC(".maps");

/* The child of a fork goes on using the stack of the thread that forked. */
static __always_inline bool may_be_on_thread_stack(struct task_struct *task)
{
    return task->pid != task->tgid ||
           ((task->flags & PF_FORKNOEXEC) && task->real_parent->pid != task->real_parent->tgid);
}

/* The bytes from `sp` to the top of the stack that it is on; 0 on a foreign one, such as a fiber's.
 */
static __always_inline __u64 known_stack_depth(struct task_struct *task, __u64 sp)
{
    __u64 in_main = task->mm->start_stack - sp, in_thread = thread_stack_top(task) - sp;

    if (in_main <= MAIN_STACK_REACH)
        return in_main + sizeof(__u64);
    return in_thread <= THREAD_STACK_REACH && may_be_on_thread_stack(task) ? in_thread : 0;
}

/* How many bytes from `sp` on the message is to hold. */
static __always_inline __u64 stack_depth(struct task_struct *task, struct stack_message *message,
                                         __u64 sp)
{
    __u64 depth = known_stack_depth(task, sp);

    if (depth)
        return depth;

    __u32 pid = message->header.pid, *window = bpf_map_lookup_elem(&windows, &pid);
    message->window = window ? *window : FOREIGN_STACK_WINDOW;
    return message->window;
}

static __always_inline void add_native_stack(struct task_struct *task,
                                             struct stack_message *message, __u64 sp)
{
    message_add_region(sp - RED_ZONE_SIZE, RED_ZONE_SIZE + stack_depth(task, message, sp), 0);
}
