/*
 * A followed process, as of the sample being handled: events reach it in the samples' order, so
 * it may be a little behind the live process. Pids are those of the daemon's namespace.
 */
#pragma once

#include "bpf/runtimes/settings.h"
#include "daemon/core/target_memory.h"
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
    struct memory_stand_in *stand_in; /* NULL for a live process */

    /* These belong to one program image, and are dropped at exec. */
    struct stepper *runtimes;         /* NULL for native code alone */
    struct runtime_settings settings; /* passed on to the source whenever they change */
    bool needs_no_perf_map;           /* a runtime names its code, so no sample waits for one */
    struct stub_resolver *stubs;      /* NULL unless it is patched */
    uint64_t code_moved_at;           /* when a runtime last found that some had left its place */
    uint64_t command_line_tries;
};

/* Opens /proc/PID/`entry`, through a live thread if the main one has left. -1 with errno. */
int process_open(pid_t pid, const char *entry, int flags);

/* Whether the object is its executable, rather than a library. */
bool process_runs(pid_t pid, const struct object *object);

static inline struct target_memory process_memory(const struct process *process)
{
    return (struct target_memory){process->pid, process->stand_in};
}

/* The rest of the line `field` in /proc/PID/status, such as "Uid"; NULL or to be freed. */
char *process_status(pid_t pid, const char *field);

/* A field of /proc/PID/stat, numbered as in proc(5); 0 if there is none. */
uint64_t process_stat_number(pid_t pid, int wanted);
