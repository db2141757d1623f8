/* The instructions of a process as they are now, which may be a little after the sample. */
#pragma once

#include "arch/machine_code.h"
#include "daemon/core/target_memory.h"

struct live_code {
    struct machine_code code;
    struct target_memory memory;
    bool was_read; /* some read succeeded */
};

struct live_code live_code_of(struct target_memory memory);
