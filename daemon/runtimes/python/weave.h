/*
 * Makes one stack of a thread's native frames and its Python frames. Each call from C to Python has
 * an anchor, which lies in the native frame that evaluates it. So the two are matched by address,
 * and no symbol is needed.
 */
#pragma once

#include "daemon/runtimes/python/catalogue.h"
#include "daemon/runtimes/python/interpreter.h"

struct native_frame {
    struct frame frame;
    uint64_t sp;
    bool is_generated;

    /* For `python_weave` to fill in. */
    bool is_interpreter;
    size_t calls_end; /* it gives way to the calls up to here; or 0 */
};

typedef VECTOR(struct native_frame) native_frames;

struct python_weaving {
    const struct python_interpreter *interpreter;
    const struct code *interpreter_code;
    const struct python_stack *python;
    native_frames *native; /* innermost first */
    bool is_native_whole;
};

/* Appends the woven stack, and returns whether it is whole. */
bool python_weave(const struct python_weaving *weaving, frames *stack);
