/* A task's user-mode state, as arm64 keeps it. arch/arch.h explains each function. */
#pragma once

#include <stdbool.h>

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "machine/registers.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct {
    struct {
        unsigned long tp_value;
    } uw;
};

struct task_struct___machine {
    struct thread_struct thread;
};

struct pt_regs {
    __u64 sp, pc, pstate, orig_x0;
    __s32 syscallno;
};

#pragma clang attribute pop

enum {
    STATE_32_BIT = 0x10
};

static __always_inline const void *untagged(const void *address)
{
    return (const void *)((__u64)address << 8 >> 8);
}

static __always_inline bool interrupted_the_kernel(struct bpf_perf_event_data *context)
{
    return (__s64)context->regs.pc < 0;
}

/* A program sets its first thread's by itself, which shows here once that has left the CPU. */
static __always_inline __u64 thread_pointer(struct task_struct *task)
{
    return ((struct task_struct___machine *)task)->thread.uw.tp_value;
}

/* glibc and musl keep a thread's own data between its stack and its thread pointer. */
static __always_inline __u64 thread_stack_top(struct task_struct *task)
{
    return thread_pointer(task);
}

static __always_inline struct pt_regs *saved_registers(struct task_struct *task)
{
    return (struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline bool read_user_registers(struct task_struct *task, __u64 *registers)
{
    struct pt_regs *saved = saved_registers(task);

    bpf_probe_read_kernel(registers, REGISTER_COUNT * sizeof(*registers), saved);
    return !(saved->pstate & STATE_32_BIT);
}

static __always_inline void read_user_position(struct task_struct *task, __u64 *pc, __u64 *sp)
{
    struct pt_regs *saved = saved_registers(task);

    *pc = saved->pc;
    *sp = saved->sp;
}

static __always_inline bool read_system_call(struct task_struct *task, __s32 *number,
                                             __u64 *arguments)
{
    struct pt_regs *saved = saved_registers(task);

    bpf_probe_read_kernel(arguments, 3 * sizeof(*arguments), saved);
    *number = saved->syscallno;
    arguments[0] = saved->orig_x0;
    return !(saved->pstate & STATE_32_BIT);
}

static __always_inline void read_arguments(const struct pt_regs *context, __u64 *arguments)
{
    bpf_probe_read_kernel(arguments, ARGUMENT_COUNT * sizeof(*arguments), context);
}

/* The kernel's signal frame names the alternate stack. Long vectors make it larger. */
enum {
    LEAST_SIGNAL_FRAME_DEPTH = 4704,
    SIGNAL_FRAME_ALIGNMENT = 16,
    SIGNAL_FRAME_SIZES = 512,
    SIGNAL_FRAME_STACK = 144,
    SIGNAL_FRAME_SP = 560,
};

/* Global, so that the loop below has nothing else to be verified. */
__noinline __weak __u64 stack_pointer_saved_in(__u64 frame, __u64 alternate_top)
{
    __u64 stack[3], sp = 0;

    bpf_probe_read_user(stack, sizeof(stack), untagged((void *)frame + SIGNAL_FRAME_STACK));
    if (stack[0] && stack[0] + stack[2] == alternate_top)
        bpf_probe_read_user(&sp, sizeof(sp), untagged((void *)frame + SIGNAL_FRAME_SP));
    return sp;
}

__noinline __weak __u64 interrupted_stack_pointer(__u64 alternate_top)
{
    __u64 frame = (alternate_top & -(__u64)SIGNAL_FRAME_ALIGNMENT) - LEAST_SIGNAL_FRAME_DEPTH;
    __u64 sp = 0;

    for (int i = 0; i < SIGNAL_FRAME_SIZES && !sp; i++, frame -= SIGNAL_FRAME_ALIGNMENT)
        sp = stack_pointer_saved_in(frame, alternate_top);
    return sp;
}
