/* What a run records: given processes, a launched command, a cgroup or the whole machine. */
#pragma once

#include <stdint.h>

#include "daemon/target/command.h"
#include "daemon/target/scope.h"

struct target {
    enum target_kind kind;
    char *description;

    pid_list pids;      /* the given ones, or the command's */
    VECTOR(int) pidfds; /* of those that have not ended */
    struct command command;

    char *cgroup_folder;
    uint64_t cgroup_id;
};

/* Checks that it exists; a command is forked and held. `target_close` is due even on failure. */
bool target_open(struct target *target, const struct target_options *options,
                 const struct invoker *invoker, struct error *error);
void target_close(struct target *target);

/* Appends the processes that are in it now. */
void target_list(const struct target *target, pid_list *pids);

/* A cgroup ends when it is removed, the machine never. */
bool target_has_ended(struct target *target);

/* Readable when the answer of `target_has_ended` may have changed; -1 if there is no such thing. */
static inline int target_wake_fd(const struct target *target)
{
    return target->pidfds.count ? target->pidfds.items[target->pidfds.count - 1] : -1;
}
