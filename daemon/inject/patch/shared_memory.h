/* Processes that run in one address space, as after vfork or clone with CLONE_VM. */
#pragma once

#include <stdbool.h>

#include "daemon/core/task.h"

bool processes_share_memory(pid_t one, pid_t other);

/* With any other process. */
bool memory_is_shared(pid_t pid);

/* Appends the threads of the process, and of all that share its memory. */
void shared_memory_list_threads(pid_t pid, pid_list *tids);
