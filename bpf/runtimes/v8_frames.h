/* What V8's capture and the daemon both know of its frames and objects, and tell each other. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

enum {
    V8_TAG = 1, /* added to the address of an object */

    /* From a frame pointer. */
    V8_FRAME_CONTEXT = -8,
    V8_FRAME_CLOSURE = -16,
    V8_FRAME_BYTECODE = -32,
    V8_FRAME_BYTECODE_OFFSET = -40,

    /* In place of the context, where native code called V8. */
    V8_ENTRY_MARKER = 2,
    V8_CONSTRUCT_ENTRY_MARKER = 4,

    V8_SCRIPT_ID = 64,
};

#define V8_LOWEST_OBJECT (1ULL << 16)
#define V8_HIGHEST_OBJECT (1ULL << 48)

static inline __attribute__((always_inline)) bool v8_is_object(__u64 word)
{
    return word % sizeof(word) == V8_TAG && word - V8_LOWEST_OBJECT < V8_HIGHEST_OBJECT;
}

/* A SharedFunctionInfo, from its script on. */
struct v8_function_tail {
    __u64 script;
    __u32 unused[3];
    __u32 number; /* within the script */
};

/* The two numbers are never used again by one thread. */
struct v8_identity {
    __u64 function; /* its SharedFunctionInfo */
    __u32 script_id, number;
};

/* SECTION_V8 has one for each JavaScript frame, and perhaps for what only looks like one. */
struct v8_frame_record {
    __u64 fp;
    struct v8_identity identity;
};
