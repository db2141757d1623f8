/*
 * The files that a command will map, worked out before it starts. What is prepared for them in
 * advance works from the command's first moment.
 */
#pragma once

#include "daemon/process/object_store.h"

struct expected_libraries {
    struct object_store *store;

    /* The executable, the programs and libraries among its arguments, then its own libraries. */
    VECTOR(struct expected_object) objects;
    bool has_program; /* and not a script */
};

struct expected_object {
    struct object *object;
    bool is_program; /* named on the command line */
};

void expected_libraries_init(struct expected_libraries *expected, struct object_store *store,
                             char *const command[]);
void expected_libraries_deinit(struct expected_libraries *expected);

/* Whether the command has a means to load or run anything else. */
bool expected_libraries_may_grow(const struct expected_libraries *expected);

/* A file of the daemon's own view; NULL, with errno, unless it is ELF with code. */
struct object *open_local_object(struct object_store *store, const char *path);
