/*
 * The files that a command will map, worked out before it starts. A probe set on a file in advance
 * takes effect as the file is mapped, and so sees the very first call.
 */
#pragma once

#include "daemon/process/object.h"

struct expected_libraries {
    const struct helpers *helpers;

    /* The executable, the programs and libraries among its arguments, then its own libraries. */
    VECTOR(struct expected_object) objects;
    bool is_complete; /* the command has no means to load or run anything else */
};

struct expected_object {
    struct object *object;
    bool is_program; /* named on the command line */
};

void expected_libraries_init(struct expected_libraries *expected, const struct helpers *helpers,
                             char *const command[]);
void expected_libraries_deinit(struct expected_libraries *expected);

/* A file of the daemon's own view; NULL, with errno, unless it is ELF with code. */
struct object *open_local_object(const struct helpers *helpers, const char *path);
