/* One process's /tmp/perf-PID.map, read as it grows. Its forked children share it. */
#pragma once

#include "daemon/core/warnings.h"
#include "daemon/runtimes/jit_map.h"

struct listing {
    atomic_uint references; /* the last may go on either thread */
    struct warnings *warnings;
    int root_fd; /* its own, as the map may be found after the process has ended; -1 once closed */
    char path[32]; /* with the pid as the process itself sees it */
    uid_t owner;
    uint64_t born; /* the process, since the Unix epoch */

    int fd;
    off_t offset;
    bool in_long_line, is_refused, is_python;
    uint64_t read_at, written_at, first_read_at;
    struct jit_map code;
};

/* For a process that has ended, it stays empty. */
struct listing *listing_create(pid_t pid, struct warnings *warnings);
struct listing *listing_retain(struct listing *listing);
void listing_release(struct listing *listing);

/* Where the process finds the map. Duplicates the descriptor, unless it is -1. */
void listing_set_root(struct listing *listing, int root_fd);

/* Opens the file if it has appeared, and reads some. Returns whether there were new lines. */
bool listing_read(struct listing *listing, uint64_t now);
void listing_read_all(struct listing *listing);

/* Reads for the last time, as the name of the file may pass to another process. */
void listing_close(struct listing *listing);

/* Whether the map could still come, or has only just begun. */
bool listing_is_awaited(const struct listing *listing);

/* The parent, if the process was forked and has not called exec; or 0. */
pid_t forked_from(pid_t pid);
