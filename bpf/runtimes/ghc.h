/* Haskell code keeps its capability and its stack pointer in registers. C code may not. */
#pragma once

#include "bpf/runtimes/thread.h"

/* From GHC's DerivedConstants.h */
enum {
    GHC_BASE_CURRENT_THREAD = 872,
    GHC_THREAD_CHUNK = 24,
    GHC_CHUNK_WORD_COUNT = 8,
    GHC_CHUNK_SP = 16,
    GHC_CHUNK_FRAMES = 24,
    GHC_CODE_TYPE = -8,
    GHC_RET_FUN = 32,
    GHC_STACK = 53,
};

enum {
    GHC_MAX_CHUNKS = 512
};

/* The newest chunk of the stack of a capability's thread. 0 if `base` leads to none. */
INLINED __u64 ghc_current_chunk(thread_handle thread, __u64 base)
{
    __u64 chunk =
        read_field(thread, read_field(thread, base, GHC_BASE_CURRENT_THREAD), GHC_THREAD_CHUNK);
    __u32 type = read_field(thread, read_field(thread, chunk, 0), GHC_CODE_TYPE);

    return type == GHC_STACK ? chunk : 0;
}

INLINED __u64 ghc_chunk_end(thread_handle thread, __u64 chunk)
{
    return chunk + GHC_CHUNK_FRAMES +
           (__u32)read_field(thread, chunk, GHC_CHUNK_WORD_COUNT) * sizeof(__u64);
}

/*
 * A chunk ends with a pointer to the next, unless it is the last. Appends the next one's frames,
 * and returns their end; or 0.
 */
SUBPROGRAM __u64 splice_ghc_chunk(thread_handle thread, __u64 previous_end)
{
    __u64 chunk = read_field(thread, previous_end, -(__s64)sizeof(__u64));
    __u64 sp = read_field(thread, chunk, GHC_CHUNK_SP), end = ghc_chunk_end(thread, chunk);

    if (sp <= chunk || sp >= end || !read_field(thread, end, -(__s64)sizeof(__u64)))
        return 0;
    return extend_region(thread, sp, end - sp) ? end : 0;
}

/* A frame of the run-time system may hold the closure that it has interrupted. */
INLINED void add_interrupted_closure(thread_handle thread, __u64 frame, __u64 enter_frame)
{
    __u64 code = read_field(thread, frame, 0);
    bool is_function = (__u32)read_field(thread, code, GHC_CODE_TYPE) == GHC_RET_FUN;

    if (is_function || code == enter_frame)
        add_region(thread,
                   read_field(thread, frame, (1 + is_function) * sizeof(__u64)) & -sizeof(__u64),
                   sizeof(__u64));
}

INLINED void capture_ghc(thread_handle thread, const struct ghc_settings *ghc)
{
    __u64 top = thread_register(thread, GHC_REGISTER_STACK);
    __u64 chunk = ghc_current_chunk(thread, thread_register(thread, GHC_REGISTER_BASE))
                      ?: ghc_current_chunk(thread, ghc->main_base_register);
    __u64 end = ghc_chunk_end(thread, chunk);

    if (!chunk)
        return;

    __u64 frame = top >= chunk && top < end ? top : read_field(thread, chunk, GHC_CHUNK_SP);
    add_interrupted_closure(thread, frame, ghc->enter_frame);
    if (top != frame)
        top = chunk + GHC_CHUNK_FRAMES;
    if (!add_region(thread, top, end - top))
        return;
    for (int i = 0; i < GHC_MAX_CHUNKS && end; i++)
        end = splice_ghc_chunk(thread, end);
}
