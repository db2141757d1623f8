/*
 * The Python functions that samples have shown. One is known by the text of its name and file, so
 * an address that is used again cannot give a wrong name, and forked processes can share them.
 */
#pragma once

#include "daemon/process/process.h"
#include "daemon/runtimes/python/layout.h"

/* One frame of the thread, or a stand-in for a call from C. */
struct python_call {
    struct frame frame;
    bool has_frame;
    uint64_t anchor; /* as in struct python_frame */
};

struct python_stack {
    VECTOR(struct python_call) calls; /* innermost first */
    bool is_whole, is_collecting;
};

struct python_catalogue;

struct python_catalogue *python_catalogue_create(void);
struct python_catalogue *python_catalogue_retain(struct python_catalogue *catalogue);
void python_catalogue_release(struct python_catalogue *catalogue);

/* Replaces `stack` by the section's. Its frames last until the next call on this catalogue. */
void python_catalogue_read(struct python_catalogue *catalogue, const struct process *process,
                           const struct python_layout *layout, struct cursor section,
                           struct python_stack *stack);
