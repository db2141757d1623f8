/* A stream whose start can be looked at before it is read, even from a pipe. It undoes gzip. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "lib/base/error.h"

struct preview {
    FILE *file;        /* from its first byte on */
    const char *start; /* up to 64 KiB, then a NUL */
    size_t size;
    struct preview_state *state;
};

/* `source` stays the caller's. Needs preview_close even after a failure. */
bool preview_open(struct preview *preview, FILE *source, struct error *error);
void preview_close(struct preview *preview);

/* Fails if reading stopped at a fault in the compression. */
bool preview_check(const struct preview *preview, struct error *error);
