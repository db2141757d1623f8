/*
 * A followed process, as of the sample being handled: events reach it in the samples' order, so
 * it may be a little behind the live process. Pids are those of the daemon's namespace.
 */
#pragma once

#include "bpf/stack_hints.h"
#include "daemon/core/task.h"
#include "daemon/process/address_space.h"

/* Code that may have been moved: see moved_text.h. */
struct suspect {
    struct mapping mapping; /* as it would be; holds a reference */
    uint64_t deadline, next_check;
    bool is_likely;
};

struct process {
    pid_t pid;
    char name[TASK_NAME_SIZE];
    int root_fd; /* for `open_in_root`; -1 if unknown */
    struct address_space space;
    VECTOR(struct suspect) suspects;
    uint64_t known_since; /* `space` says nothing about earlier times */
    uint64_t ended;       /* when its last thread left, or 0 */
    size_t live_threads;

    /* These belong to one program image, and are dropped at exec. */
    struct runtime *runtime;     /* NULL for native code alone */
    struct stack_hints hints;    /* passed on to the source whenever they change */
    struct stub_resolver *stubs; /* NULL unless calls are counted */
};

/* Opens /proc/PID/`entry`, through a live thread if the main one has left. -1 with errno. */
int process_open(pid_t pid, const char *entry, int flags);

/* Whether the object is its executable, rather than a library. */
bool process_runs(pid_t pid, const struct object *object);

/* Reads the live process's memory, and returns how many bytes it got. */
size_t process_read(pid_t pid, uint64_t address, void *bytes, size_t size);

/* Appends the numbers in a folder such as /proc or /proc/PID/task. */
bool list_pids(const char *folder, pid_list *pids);

/* Appends the process's threads. */
bool process_list_threads(pid_t pid, pid_list *tids);

/* The rest of the line `field` in /proc/PID/status, such as "Uid"; NULL or to be freed. */
char *process_status(pid_t pid, const char *field);
