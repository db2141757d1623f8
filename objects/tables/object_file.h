/*
 * An open file that a target has mapped. Its owner may change it at any time, so the daemon never
 * maps it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define DEBUG_FOLDER "/usr/lib/debug"

/* How much of it to read. When a helper fails, the next one is asked for less. */
enum effort {
    EFFORT_FULL,
    EFFORT_NO_DWARF,
    EFFORT_BARE, /* nor any other file, and nothing is demangled */
    EFFORT_NONE,
};

/* Where to look for a file that belongs with it. */
enum file_place {
    PLACE_THEIR_ROOT,
    PLACE_OUR_ROOT, /* only inside DEBUG_FOLDER */
    PLACE_BUILD_ID, /* debuginfod and the like; the name is the id */
};

struct object_file {
    int fd;      /* -1 if the very file that was mapped could not be opened, or is not ELF */
    int root_fd; /* the target's root folder, for `open_in_root`; -1 if unknown */
    char *path;  /* as the target sees it; "[vdso]"; "[anonymous]" */
    off_t size;
    struct timespec modified;

    /* The helper's, which has no `root_fd`. */
    enum effort effort;
    int (*find)(enum file_place place, const char *name);
};

/* False once the file has been overwritten in place: what is read from then on is other code. */
bool object_file_is_intact(const struct object_file *file);

/* Opens a file that belongs with `object`, or returns -1. */
int object_file_find(const struct object_file *object, enum file_place place, const char *name);

/* By its first four bytes. */
bool is_elf_file(int fd);

/* Whether it is hexadecimal, and of a length that build ids have. */
bool is_build_id(const char *text);

/*
 * Opens a regular file for reading, or returns -1. The path and its symlinks are resolved as if
 * `root_fd` were the root. FIFOs, devices and files of /proc or /sys are refused without being
 * opened.
 */
int open_in_root(int root_fd, const char *path);

/* Likewise for an O_PATH descriptor, which stays the caller's. */
int reopen_regular_file(int path_fd);
