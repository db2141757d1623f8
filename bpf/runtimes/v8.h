/*
 * V8's frames are on the thread's stack, linked by frame pointers. Each JavaScript frame holds its
 * closure, which the collector may move within milliseconds. So the capture follows it to the
 * function that all its closures share, which seldom moves, and notes the numbers that tell that
 * function from any that takes its place.
 */
#pragma once

#include "bpf/runtimes/thread.h"
#include "bpf/runtimes/v8_frames.h"

enum {
    V8_MAX_FRAMES = 1024,        /* the daemon finds the outer ones, which last longer, itself */
    V8_MAX_FRAME_SIZE = 1 << 20, /* with the native frames under it */
    V8_SEARCH_WORDS = 16,
    V8_SEARCH_ROUNDS = 32,
    V8_EXIT_FRAME_REACH = 256,
    V8_MAX_MARKER = 128,
    V8_FINISHED = 1, /* in place of a frame pointer */
};

/* Around a frame pointer. */
struct v8_frame_head {
    __u64 closure; /* in an exit frame, its stack pointer */
    __u64 context; /* or the marker of a frame that is not JavaScript's */
    __u64 caller;
};

/* Returns the next frame pointer to look at, V8_FINISHED, or 0 if the chain is broken. */
SUBPROGRAM __u64 v8_note_frame(thread_handle thread, __u64 fp, __u64 closure_function,
                               __u64 function_script)
{
    struct v8_frame_head head;
    struct v8_function_tail tail;

    if (!read_bytes(thread, fp + V8_FRAME_CLOSURE, &head, sizeof(head)))
        return 0;
    if (head.context == V8_ENTRY_MARKER || head.context == V8_CONSTRUCT_ENTRY_MARKER) {
        head.caller = read_field(thread, fp, V8_ENTRY_FRAME_OUTER_EXIT);
        if (!head.caller)
            return V8_FINISHED;
    } else if (v8_is_object(head.context) && v8_is_object(head.closure)) {
        __u64 function = read_field(thread, head.closure - V8_TAG, closure_function);

        if (v8_is_object(function) &&
            read_bytes(thread, function - V8_TAG + function_script, &tail, sizeof(tail)) &&
            v8_is_object(tail.script)) {
            __u64 script_id = read_field(thread, tail.script - V8_TAG, V8_SCRIPT_ID);
            struct v8_frame_record record = {fp, {function, script_id >> 32, tail.number}};

            if (!extend_section(thread, &record, sizeof(record)))
                return V8_FINISHED;
        }
    }
    return head.caller - fp - 1 < V8_MAX_FRAME_SIZE ? head.caller : 0;
}

/* False if the chain breaks before the outermost JavaScript frame. */
SUBPROGRAM int v8_note_frames(thread_handle thread, __u64 fp, __u64 closure_function,
                              __u64 function_script)
{
    for (int i = 0; i < V8_MAX_FRAMES && fp > V8_FINISHED; i++)
        fp = v8_note_frame(thread, fp, closure_function, function_script);
    return fp != 0;
}

/* The frame by which V8 called native code, if it starts among the words at `address`; or 0. */
SUBPROGRAM __u64 v8_find_exit_frame(thread_handle thread, __u64 address)
{
    __u64 words[V8_SEARCH_WORDS + 1];

    if (!read_bytes(thread, address, words, sizeof(words)))
        return V8_FINISHED;
    for (int i = 0; i < V8_SEARCH_WORDS; i++, address += sizeof(*words)) {
        if (address - words[i] < V8_EXIT_FRAME_REACH && words[i + 1] - 1 < V8_MAX_MARKER)
            return address - V8_FRAME_CLOSURE;
    }
    return 0;
}

INLINED void capture_v8(thread_handle thread, const struct v8_settings *v8)
{
    __u64 sp = thread_sp(thread), fp = thread_register(thread, REGISTER_FP);

    if (!open_section(thread, SECTION_V8) ||
        (fp - sp < V8_MAX_FRAME_SIZE &&
         v8_note_frames(thread, fp, v8->closure_function, v8->function_script)))
        return;

    /* Native code, such as the C library's, has another use for the frame pointer. */
    fp = 0;
    for (__u64 i = 0; i < V8_SEARCH_ROUNDS && !fp; i++)
        fp = v8_find_exit_frame(thread, sp + i * V8_SEARCH_WORDS * sizeof(__u64));
    v8_note_frames(thread, fp, v8->closure_function, v8->function_script);
}
