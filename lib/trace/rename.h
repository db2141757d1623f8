/*
 * Copies a trace, and gives names to its unnamed code. Only definitions are rewritten. Every other
 * record keeps its bytes, so even those of a later release survive.
 */
#pragma once

#include <stdio.h>

#include "lib/base/error.h"
#include "lib/trace/named_frame.h"

/* Embedded in its implementation. */
struct trace_namer {
    /*
     * Appends the real function at `address` of that build, then those inlined there; or nothing.
     * The strings last until the next call.
     */
    void (*name)(struct trace_namer *self, const char *object, const char *build_id,
                 uint64_t address, named_frames *names);
};

/*
 * `input` is a trace that the reader accepts, from its start. Damaged frames are left out, and the
 * gap that they leave still tells a reader what was lost. The names are for messages.
 */
bool trace_rename(FILE *input, const char *input_name, int output_fd, const char *output_name,
                  struct trace_namer *namer, struct error *error);
