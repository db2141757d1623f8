/* Which processes a run records. */
#pragma once

#include "daemon/core/task.h"

enum target_kind {
    TARGET_PIDS,
    TARGET_COMMAND,
    TARGET_CGROUP,
    TARGET_ALL,
};

struct target_options {
    enum target_kind kind;
    pid_list pids;
    bool no_children; /* leave out the descendants that exist already */
    char **command;
    const char *cgroup;
    bool arguments; /* store whole command lines */
};
