/* Decides which of a thread's memory a sample needs, and copies it. */
#pragma once

#include "bpf/current_thread.h"
#include "bpf/native_stack.h"
#include "bpf/runtimes/captures.h"

/* Kernel threads have none; nor has a process that is leaving, or halfway through exec. */
static __always_inline bool has_user_side(struct task_struct *task)
{
    return !(task->flags & (PF_KTHREAD | PF_IO_WORKER)) && task->mm && task->mm->end_code;
}

/* For the registers that the message has. */
static __always_inline void copy_stacks(struct task_struct *task, struct stack_message *message)
{
    __u64 sp = message->registers[REGISTER_SP];
    if (sp - task->sas_ss_sp < task->sas_ss_size) {
        __u64 top = task->sas_ss_sp + task->sas_ss_size;

        message_add_region(sp - RED_ZONE_SIZE, RED_ZONE_SIZE + top - sp, 0);
        sp = interrupted_stack_pointer(top);
        if (!sp)
            return;
    }

    message->stack_pointer = sp;
    message->has_current_stack = false;
    run_captures(message->header.pid);
    if (!message->has_current_stack)
        add_native_stack(task, message, sp);
}

/* At the end of exec the registers are still the old program's. No new code is paged in by then. */
static __always_inline bool has_stale_registers(struct task_struct *task)
{
    __u64 pc, sp;
    __u8 byte;

    if (!BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
        return false;
    read_user_position(task, &pc, &sp);
    return read_user(&byte, sizeof(byte), (void *)pc - 1) != 0;
}

/* Adds the current task's registers and stacks to this CPU's message. */
static __always_inline void copy_user_side(struct task_struct *task, struct stack_message *message)
{
    if (has_stale_registers(task))
        return;
    message->is_32_bit = !read_user_registers(task, message->registers);
    copy_stacks(task, message);
}

/* Sends the stacks of the task that a perf event has interrupted. False if the ring was full. */
static __always_inline bool send_interrupted(struct bpf_perf_event_data *context,
                                             struct message_header header)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct stack_message *message = current_message();

    if (!message)
        return false;
    message_init(message, header);
    if (interrupted_the_kernel(context)) {
        long size = bpf_get_stack(context, message->data, MAX_KERNEL_FRAMES * sizeof(__u64), 0);

        message->data_size = size > 0 ? size : 0;
        message->kernel_frame_count = message->data_size / sizeof(__u64);
    }
    if (has_user_side(task))
        copy_user_side(task, message);
    message_send(message);
    return message->fate != FATE_LOST;
}
