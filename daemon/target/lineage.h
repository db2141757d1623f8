/* The tree of processes, as /proc shows it to any user. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "daemon/core/task.h"

struct process_stat {
    pid_t pid, parent;
    char name[TASK_NAME_SIZE];
    bool is_alive; /* some thread has not begun to exit */
    bool main_has_left;
    uint64_t started;  /* nanoseconds since boot, in whole clock ticks */
    uint64_t cpu_time; /* likewise in ticks; its own, and that of the children that it has reaped */
};

/* False if there is no such process. */
bool process_stat_read(struct process_stat *stat, pid_t pid);

struct descendant {
    struct process_stat stat;
    pid_t ancestor; /* the nearest of the roots */
};

typedef VECTOR(struct descendant) descendant_list;

/*
 * Appends what descends from the roots, parents first; zombies too. Leaves out the roots
 * themselves, and the daemon with all that it has started.
 */
void list_descendants(const pid_list *roots, descendant_list *descendants);

bool pid_list_holds(const pid_list *pids, pid_t pid);
