/* A regular file, mapped whole and read-only. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "lib/base/error.h"

struct mapped_file {
    const uint8_t *bytes; /* NULL if the file is empty */
    size_t size;
};

bool mapped_file_init(struct mapped_file *file, const char *path, struct error *error);
void mapped_file_deinit(struct mapped_file *file);
