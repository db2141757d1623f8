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
    uint64_t object, data; /* its Code object, and that one's bytecode or deoptimization data */
    uint64_t checked_at;
    struct v8_function *function; /* of optimised code, or NULL */
    uint64_t bytecode;            /* of baseline code, or 0 */
    v8_places places;
    VECTOR(struct v8_inlining) inlinings;
    bool hides_inlining; /* it has inlinings, and no place is in one */
};

/* Zeroed but for its first two fields, it is empty. Clear it whenever `functions` is. */
struct v8_compiled {
    struct v8_functions *functions;
    const byte_vector *bytecode_sizes;
    VECTOR(struct v8_code) codes; /* by address */
    struct intern_table misses;
    uint64_t misses_since;
};

void v8_compiled_clear(struct v8_compiled *self);

/*
 * The code at `address`, for a sample at `time`; or NULL. It lasts until the next call. Only code
 * that `may_be_large` is sought far.
 */
const struct v8_code *v8_compiled_find(struct v8_compiled *self, uint64_t address, uint64_t time,
                                       bool may_be_large);

/* Adds the frames of `function`, whose code this is: those inlined at `address`, then its own. */
void v8_code_add_frames(const struct v8_code *code, const struct v8_function *function,
                        uint64_t address, frames *stack);

/* So that it is read again. */
void v8_compiled_forget(struct v8_compiled *self, const struct v8_code *code);
