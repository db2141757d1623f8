/*
 * The files that a command will map, worked out before it starts. A probe set on a file in advance
 * takes effect as the file is mapped, and so sees the very first call.
 */
#pragma once

#include "daemon/process/object.h"

struct forecast {
    /* The executable, the programs and libraries among its arguments, then its own libraries. */
    VECTOR(struct forecast_object) objects;
    bool is_complete; /* the command has no means to load or run anything else */
};

struct forecast_object {
    struct object *object;
    bool is_program; /* named on the command line */
};

void forecast_init(struct forecast *forecast, char *const command[]);
void forecast_deinit(struct forecast *forecast);

/* A file of the daemon's own view; NULL, with errno, unless it is ELF with code. */
struct object *forecast_open(const char *path);
