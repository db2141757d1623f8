/* What an address is called: a function, and a place in its source. */
#pragma once

#include "lib/base/vector.h"
#include "lib/trace/records.h"

struct named_frame {
    struct trace_function function;
    const char *file; /* of the address itself, or of the call that was inlined there */
    uint32_t line;
};

typedef VECTOR(struct named_frame) named_frames;
