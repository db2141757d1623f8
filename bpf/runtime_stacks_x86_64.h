/*
 * Finds the stacks that runtimes keep in their heaps. These are guesses that may copy too much or
 * the wrong memory: the daemon uses a region only where the unwound registers point into it.
 */
#pragma once

#include "bpf/native_stack.h"
#include "bpf/stack_hints.h"

enum {
    BEAM_SCHEDULER_REGISTERS = 0, /* they are on the thread's stack, just above C's frames */
    BEAM_SPILLED_WORDS = 32,
    BEAM_STALE_REACH = 64 << 10,

    /* From GHC's DerivedConstants.h */
    GHC_BASE_GC_FUNCTION = -8,
    GHC_BASE_CURRENT_THREAD = 872,
    GHC_THREAD_CHUNK = 24,
    GHC_CHUNK_WORD_COUNT = 8,
    GHC_CHUNK_SP = 16,
    GHC_CHUNK_FRAMES = 24,
    GHC_MAX_CHUNKS = 288,

    GO_MAX_SYSTEM_FRAMES = 32,
};

/* 0 on failure. A fault is slow, so null pointers are not tried. */
static __always_inline __u64 read_field(__u64 base, __s64 offset)
{
    __u64 word = 0;

    if (base)
        bpf_probe_read_user(&word, sizeof(word), (void *)(base + offset));
    return word;
}

/* The lower of two stack pointers, if `candidate` could be one at all. */
__noinline __u64 lower_within(__u64 candidate, __u64 floor, __u64 lowest)
{
    return candidate % sizeof(__u64) == 0 && candidate > floor && candidate < lowest ? candidate
                                                                                     : lowest;
}

/*
 * BEAM runs C on the thread's stack. It leaves the Erlang stack pointer in the process, or for its
 * quickest calls only in rbp, which the C code may have pushed since.
 */
static __always_inline void add_beam_stacks(struct task_struct *task, struct stack_message *message,
                                            __u64 sp, const struct beam_hints *beam)
{
    __u64 scheduler = read_field(thread_pointer(task), beam->scheduler);
    __u64 process = read_field(scheduler, beam->current_process);
    __u64 heap_top = read_field(process, beam->stack_pointer - sizeof(__u64));
    __u64 lowest = read_field(process, beam->stack_pointer);
    __u64 end = read_field(process, beam->stack_end);

    if (sp >= heap_top && sp < end) {
        message_add_region(sp, end - sp);
        return;
    }
    add_native_stack(task, message, sp);
    if (lowest >= end)
        return;

    __u64 c_top = read_field(scheduler, BEAM_SCHEDULER_REGISTERS);
    __u64 floor = lowest - heap_top > BEAM_STALE_REACH ? lowest - BEAM_STALE_REACH : heap_top;

    lowest = lower_within(message->registers[REGISTER_RBP], floor, lowest);
    for (__s64 i = 1; i <= BEAM_SPILLED_WORDS; i++)
        lowest = lower_within(read_field(c_top, -i * sizeof(__u64)), floor, lowest);
    message_add_region(process + beam->stack_pointer, sizeof(__u64));
    message_add_region(lowest, end - lowest);
}

static __always_inline __u64 ghc_chunk_end(__u64 chunk)
{
    return chunk + GHC_CHUNK_FRAMES +
           (__u32)read_field(chunk, GHC_CHUNK_WORD_COUNT) * sizeof(__u64);
}

/*
 * A chunk ends with a pointer to the next, unless it is the last. Appends the next one's frames to
 * the last region, as if they followed in memory, and returns their end; or 0.
 */
__noinline __u64 splice_ghc_chunk(__u64 previous_end)
{
    __u64 chunk = read_field(previous_end, -(__s64)sizeof(__u64));
    __u64 sp = read_field(chunk, GHC_CHUNK_SP), end = ghc_chunk_end(chunk);

    if (sp <= chunk || sp >= end || !read_field(end, -(__s64)sizeof(__u64)))
        return 0;
    return message_extend_region(sp, end - sp) ? end : 0;
}

/* Haskell code keeps its capability in r13 and its stack pointer in rbp. C code may not. */
static __always_inline void add_ghc_stacks(struct task_struct *task, struct stack_message *message,
                                           __u64 sp, const struct ghc_hints *ghc)
{
    __u64 base = message->registers[REGISTER_R13], top = message->registers[REGISTER_RBP];

    add_native_stack(task, message, sp);
    if (read_field(base, GHC_BASE_GC_FUNCTION) - ghc->code_start >= ghc->code_size)
        base = ghc->main_base_register;

    __u64 chunk = read_field(read_field(base, GHC_BASE_CURRENT_THREAD), GHC_THREAD_CHUNK);
    __u64 end = ghc_chunk_end(chunk);

    if (!chunk)
        return;
    if (top < chunk || top >= end)
        top = chunk + GHC_CHUNK_FRAMES;
    message_add_region(top, end - top);
    for (int i = 0; i < GHC_MAX_CHUNKS && end; i++)
        end = splice_ghc_chunk(end);
}

/*
 * r14 points at the goroutine, which starts with its stack's bounds. Go's runtime does some work on
 * the thread's stack, and then the frame pointers lead back to the goroutine's.
 */
static __always_inline void add_go_stacks(struct task_struct *task, struct stack_message *message,
                                          __u64 sp)
{
    __u64 goroutine = message->registers[REGISTER_R14], fp = message->registers[REGISTER_FP];
    __u64 low = read_field(goroutine, 0), high = read_field(goroutine, sizeof(__u64));
    __u64 depth = sp >= low && sp < high ? high - sp : stack_depth(task, message, sp);

    message_add_region(sp - RED_ZONE_SIZE, RED_ZONE_SIZE + depth);
    for (int i = 0; i < GO_MAX_SYSTEM_FRAMES && fp - sp < depth; i++)
        fp = read_field(fp, 0);
    if (fp && fp - sp >= depth)
        message_add_region(fp, fp >= low && fp < high ? high - fp : FOREIGN_STACK_WINDOW);
}
