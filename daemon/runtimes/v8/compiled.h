/*
 * The code that V8's compilers have made in one process. It is found from the pc, by the header
 * just before its instructions, since a function may be running other code than its latest.
 */
#pragma once

#include "daemon/runtimes/v8/functions.h"

enum v8_code_kind {
    V8_BASELINE,
    V8_OPTIMISED,
    V8_REGEXP,
    V8_STUB,
};

struct v8_inlining {
    struct v8_function *function; /* NULL if it could not be read */
    struct v8_place call;
};

struct v8_code {
    uint64_t start, end;
    enum v8_code_kind kind;
    uint64_t data;                /* its bytecode or deoptimization data */
    uint64_t checked_at;          /* of code that has left: when that was seen */
    struct v8_function *function; /* of optimised code, or NULL */
    uint64_t bytecode;            /* of baseline code, or 0 */
    v8_places places;
    VECTOR(struct v8_inlining) inlinings;
    bool hides_inlining; /* it has inlinings, and no place is in one */
};

/* A search that found nothing. Such memory is mostly WebAssembly's. */
struct v8_miss {
    uint64_t retry_at, delay;
};

/* Zeroed but for its first two fields, it is empty. Clear it whenever `functions` is. */
struct v8_compiled {
    struct v8_functions *functions;
    const byte_vector *bytecode_sizes;
    VECTOR(struct v8_code) codes;    /* by address */
    VECTOR(struct v8_code) departed; /* moved or freed, while samples of it may still be waiting */
    struct intern_table missed_places;
    VECTOR(struct v8_miss) misses;
};

void v8_compiled_clear(struct v8_compiled *self);

struct v8_sought {
    uint64_t address, time;             /* of a sample */
    bool may_be_large;                  /* only then is it sought far */
    const struct v8_identity *identity; /* of the frame's function, or NULL */
};

/* NULL if there is none. It lasts until the next call. */
const struct v8_code *v8_compiled_find(struct v8_compiled *self, struct v8_sought sought);

/* Adds the frames of `function`, whose code this is: those inlined at `address`, then its own. */
void v8_code_add_frames(const struct v8_code *code, const struct v8_function *function,
                        uint64_t address, frames *stack);

/* So that it is read again. */
void v8_compiled_forget(struct v8_compiled *self, const struct v8_code *code);
