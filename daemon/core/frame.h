/*
 * A frame is an address and the code that can name it: an object file, the kernel, a module of a
 * JIT. Frames are made on the thread that drains samples and named later on the recorder's, so code
 * is reference-counted, and what naming reads must not change after the first frame is made.
 */
#pragma once

#include <stdatomic.h>

#include "lib/base/vector.h"
#include "lib/trace/named_frame.h"

struct code;
struct late_naming;

struct code_operations {
    /*
     * Appends the real function at `address`, then those inlined there, innermost last. Always at
     * least one. The strings last until the next call on this code. Recorder's thread only.
     */
    void (*name)(struct code *code, uint64_t address, named_frames *names);

    /* On either thread. */
    void (*destroy)(struct code *code);

    const struct late_naming *late_naming; /* NULL for most */

    /* The rest may be NULL, and are the recorder's thread's too. */

    /* Says that `address` will soon be named, which costs less for many at once. */
    void (*expect)(struct code *code, uint64_t address);

    /*
     * A function that ends by jumping to another leaves no frame. But if `address` is in a direct
     * call, that still names it, and it can be put back.
     */
    bool (*find_callee)(struct code *code, uint64_t address, struct trace_function *callee);

    /* All that was expected has been named. */
    void (*rest)(struct code *code);
};

/* Embedded in its implementation. */
struct code {
    const struct code_operations *operations;
    const char *build_id; /* of a file, or NULL */
    atomic_uint references;
    uint64_t held_by_batch; /* the recorder's, on the draining thread */
    uint64_t naming_serial; /* the recorder's, on its own thread */
};

static inline void code_init(struct code *code, const struct code_operations *operations)
{
    *code = (struct code){.operations = operations, .references = 1};
}

static inline struct code *code_retain(struct code *code)
{
    atomic_fetch_add(&code->references, 1);
    return code;
}

static inline void code_release(struct code *code)
{
    if (code && atomic_fetch_sub(&code->references, 1) == 1)
        code->operations->destroy(code);
}

/* Borrows its code. In a caller's frame the address lies inside the call, not after it. */
struct frame {
    struct code *code; /* NULL for a marker */
    union {
        uint64_t address;   /* in the code's own terms: for an object, as in its file */
        const char *marker; /* a string literal, such as TRACE_TRUNCATED */
    };
};

/* Of code for which better names may yet come. Draining thread only. */
struct late_naming {
    /* True once there is no point in waiting. */
    bool (*look_again)(struct code *code);

    /* The best frame so far, for a sample at `time`. It borrows from the given one's code. */
    struct frame (*settle)(struct frame frame, uint64_t time);
};

/* Innermost first. */
typedef VECTOR(struct frame) frames;

static inline struct frame marker_frame(const char *literal)
{
    return (struct frame){.marker = literal};
}
