/* One process's /tmp/perf-PID.map, read as it grows. Its forked children share it. */
#pragma once

#include "daemon/core/warnings.h"
#include "daemon/runtimes/jit_map.h"

struct listing {
    unsigned references;
    char path[32]; /* with the pid as the process itself sees it */
    uid_t owner;
    uint64_t born; /* the process, since the Unix epoch */

    int fd;
    off_t offset;
    bool in_long_line, is_refused, is_python;
    uint64_t read_at, written_at;
    struct jit_map code;
};

/* For a process that has ended, it stays empty. */
struct listing *listing_create(pid_t pid);
void listing_release(struct listing *listing);

/* Opens the file within `root_fd` if it has appeared. Returns whether it had new lines. */
bool listing_read(struct listing *listing, int root_fd, struct warnings *warnings, uint64_t now);

/* The parent, if the process was forked and has not called exec; or 0. */
pid_t forked_from(pid_t pid);
