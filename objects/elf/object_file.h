/* An open file that a target has mapped. Its owner may change it at any time: never mmap it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

struct object_file {
    int fd;      /* -1 if the very file that was mapped could not be opened, or is not ELF */
    int root_fd; /* the target's root folder, for `open_in_root`; -1 if unknown */
    char *path;  /* as the target sees it; "[vdso]"; "[anonymous]" */
    off_t size;
    struct timespec modified;
};

/* False once the file has been overwritten in place: what is read from then on is other code. */
bool object_file_is_intact(const struct object_file *file);

/*
 * Opens a regular file for reading, or returns -1. The path and its symlinks are resolved as if
 * `root_fd` were the root. FIFOs, devices and files of /proc or /sys are refused without being
 * opened.
 */
int open_in_root(int root_fd, const char *path);

/* Likewise for an O_PATH descriptor, which stays the caller's. */
int reopen_regular_file(int path_fd);
