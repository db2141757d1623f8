/* The user for whom the daemon runs: under sudo the one who typed the command, else itself. */
#pragma once

#include <sys/types.h>

#include "lib/base/error.h"
#include "lib/base/vector.h"

struct invoker {
    uid_t uid;
    gid_t gid;
    bool differs; /* from the daemon's own user */
    VECTOR(gid_t) groups;
    VECTOR(char *) environment; /* ours, with their HOME, USER and LOGNAME; ends in NULL */
};

void invoker_init(struct invoker *invoker);
void invoker_deinit(struct invoker *invoker);

/* Makes a file or folder that the daemon has just created theirs. */
bool invoker_give(const struct invoker *invoker, int fd, const char *name, struct error *error);

/* Whether something with this owner was put there by root or by them, and not planted. */
bool invoker_trusts(const struct invoker *invoker, uid_t owner);

/* For a forked child: becomes them, unblocks signals and runs `command`. Returns only errno. */
int invoker_exec(const struct invoker *invoker, char *const command[]);
