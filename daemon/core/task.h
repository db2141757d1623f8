/* How the kernel identifies a process or thread. Ids are those of the daemon's namespace. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "lib/base/vector.h"

enum {
    TASK_NAME_SIZE = 16
};

typedef VECTOR(pid_t) pid_list;

/* Appends the numbers in a folder such as /proc or /proc/PID/task. */
bool list_pids(const char *folder, pid_list *pids);

/* Appends the process's threads. */
bool process_list_threads(pid_t pid, pid_list *tids);

/* The main thread, or another if that has left: it stays as a zombie, with no memory or root. */
pid_t live_thread(pid_t pid);

/* False from early in its exit, a while before it is a zombie. */
bool process_has_memory(pid_t pid);

/* The path of a program in the folder of our own, for the caller to free. */
char *sibling_program(const char *name);
