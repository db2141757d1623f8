/* What addresses are called: one answer for each that was asked about, in order. */
#pragma once

#include "lib/base/bytes.h"
#include "lib/base/cursor.h"
#include "lib/trace/named_frame.h"

enum {
    MAX_NAMED_FRAMES = 256
};

struct address_names {
    named_frames frames; /* the real function, then those inlined there, innermost last */

    /* If the address is the last byte of a direct call, what that calls. Else it has no name. */
    struct trace_function callee;
};

void address_names_write(const struct address_names *names, byte_vector *bytes);

/* Replaces `names`, which then borrow the bytes and `object`, a path. There is at least a frame. */
bool address_names_read(struct address_names *names, struct cursor *bytes, const char *object);

/* For other answers that hold a function. */
void function_write(const struct trace_function *function, byte_vector *bytes);
struct trace_function function_read(struct cursor *bytes, const char *object);
