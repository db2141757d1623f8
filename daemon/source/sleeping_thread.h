/* Copies from outside what BPF would have copied of a thread. The thread must not run meanwhile. */
#pragma once

#include "daemon/core/capture.h"
#include "daemon/core/target_memory.h"
#include "lib/base/vector.h"

struct sleeping_thread {
    struct target_memory memory;
    const struct runtime_settings *settings; /* or NULL */
    uint64_t thread_pointer;
    size_t max_stack;
    struct capture *capture; /* with its registers, and no regions yet */

    bool has_current_stack;
    VECTOR(uint8_t) bytes; /* of all the regions */
};

/* Gives the capture its regions, which last until `deinit`. `native` needs no bytes. */
void sleeping_thread_copy(struct sleeping_thread *thread, struct stack_region native);
void sleeping_thread_deinit(struct sleeping_thread *thread);
