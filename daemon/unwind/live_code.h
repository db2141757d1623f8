/* The instructions of a process as they are now, which may be a little after the sample. */
#pragma once

#include <sys/types.h>

#include "arch/machine_code.h"

struct live_code {
    struct machine_code code;
    pid_t pid;
    bool was_read; /* some read succeeded */
};

struct live_code live_code_of(pid_t pid);
