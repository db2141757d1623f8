/* A task's user-mode state, as x86-64 keeps it. arch/arch.h explains each function. */
#pragma once

#include <stdbool.h>

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "machine/registers.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct {
    unsigned long fsbase;
};

struct uprobe_task {
    unsigned long vaddr, xol_vaddr;
};

struct task_struct___machine {
    struct uprobe_task *utask;
    struct thread_struct thread;
};

#pragma clang attribute pop

static __always_inline const void *untagged(const void *address)
{
    return address;
}

static __always_inline bool interrupted_the_kernel(struct bpf_perf_event_data *context)
{
    return (__s64)context->regs.rip < 0;
}

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
    return ((struct task_struct___machine *)task)->thread.fsbase;
}

/* glibc and musl keep a thread's own data just above its stack. */
static __always_inline __u64 thread_stack_top(struct task_struct *task)
{
    return thread_pointer(task);
}

enum {
    UPROBE_SLOT_SIZE = 128,
    CODE_SEGMENT_32_BIT = 0x23,
};

/* The kernel runs the instruction under a uprobe from a copy, which no unwind table describes. */
static __always_inline __u64 original_pc(struct task_struct___machine *task, __u64 pc)
{
    if (!bpf_core_field_exists(task->utask))
        return pc;

    struct uprobe_task *stepping = BPF_CORE_READ(task, utask);
    __u64 offset = stepping ? pc - BPF_CORE_READ(stepping, xol_vaddr) : UPROBE_SLOT_SIZE;
    return offset < UPROBE_SLOT_SIZE ? BPF_CORE_READ(stepping, vaddr) + offset : pc;
}

/*
 * As they were when it last entered the kernel, which for a user-mode sample is just now. Inlined,
 * its copy would add to every chain of calls, which may have 512 bytes of stack in all.
 */
static __noinline __attribute__((unused)) bool read_user_registers(struct task_struct *task,
                                                                   __u64 *registers)
{
    struct pt_regs saved;

    bpf_probe_read_kernel(&saved, sizeof(saved), (void *)bpf_task_pt_regs(task));
    registers[REGISTER_RAX] = saved.rax;
    registers[REGISTER_RDX] = saved.rdx;
    registers[REGISTER_RCX] = saved.rcx;
    registers[REGISTER_RBX] = saved.rbx;
    registers[REGISTER_RSI] = saved.rsi;
    registers[REGISTER_RDI] = saved.rdi;
    registers[REGISTER_RBP] = saved.rbp;
    registers[REGISTER_RSP] = saved.rsp;
    registers[REGISTER_R8] = saved.r8;
    registers[REGISTER_R9] = saved.r9;
    registers[REGISTER_R10] = saved.r10;
    registers[REGISTER_R11] = saved.r11;
    registers[REGISTER_R12] = saved.r12;
    registers[REGISTER_R13] = saved.r13;
    registers[REGISTER_R14] = saved.r14;
    registers[REGISTER_R15] = saved.r15;
    registers[REGISTER_RIP] = original_pc((void *)task, saved.rip);
    return (__u16)saved.cs != CODE_SEGMENT_32_BIT;
}

static __always_inline struct pt_regs *saved_registers(struct task_struct *task)
{
    return (struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline void read_user_position(struct task_struct *task, __u64 *pc, __u64 *sp)
{
    struct pt_regs *saved = saved_registers(task);

    *pc = saved->rip;
    *sp = saved->rsp;
}

static __always_inline bool read_system_call(struct task_struct *task, __s32 *number,
                                             __u64 *arguments)
{
    struct pt_regs *saved = saved_registers(task);
    __u16 segment;

    bpf_probe_read_kernel(&segment, sizeof(segment), &saved->cs);
    *number = (__s32)saved->orig_rax;
    arguments[0] = saved->rdi;
    arguments[1] = saved->rsi;
    arguments[2] = saved->rdx;
    return segment != CODE_SEGMENT_32_BIT;
}

static __always_inline void read_arguments(const struct pt_regs *context, __u64 *arguments)
{
    arguments[0] = context->rdi;
    arguments[1] = context->rsi;
    arguments[2] = context->rdx;
    arguments[3] = context->rcx;
    arguments[4] = context->r8;
    arguments[5] = context->r9;
}

/* The kernel's signal frame lies just below the saved vector registers, and points at them. */
enum {
    VECTOR_STATE_ALIGNMENT = 64,
    MAX_VECTOR_STATE_SIZE = 12 << 10,
    SIGNAL_FRAME_SIZE = 456,
    SIGNAL_FRAME_SP = 168,
    SIGNAL_FRAME_VECTOR_STATE = 232,
};

static __always_inline __u64 interrupted_stack_pointer(__u64 alternate_top)
{
    for (__u64 depth = 512; depth <= MAX_VECTOR_STATE_SIZE; depth += VECTOR_STATE_ALIGNMENT) {
        __u64 state = (alternate_top - depth) & -(__u64)VECTOR_STATE_ALIGNMENT;
        void *frame = (void *)(state - SIGNAL_FRAME_SIZE);
        __u64 word;

        bpf_probe_read_user(&word, sizeof(word), frame + SIGNAL_FRAME_VECTOR_STATE);
        if (word == state) {
            bpf_probe_read_user(&word, sizeof(word), frame + SIGNAL_FRAME_SP);
            return word;
        }
    }
    return 0;
}
