/* How the kernel identifies a process or thread. Ids are those of the daemon's namespace. */
#pragma once

#include <sys/types.h>

#include "lib/base/vector.h"

enum {
    TASK_NAME_SIZE = 16
};

typedef VECTOR(pid_t) pid_list;
