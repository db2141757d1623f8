/* Reads a live process's mappings from /proc. */
#pragma once

#include "daemon/process/object_store.h"

struct maps {
    VECTOR(struct mapped_file) mappings;
    VECTOR(char) text; /* holds their paths */
};

/* Leaves the cause in errno. A kernel thread has none. */
bool maps_read_all(struct maps *maps, pid_t pid); /* executable or not */
void maps_deinit(struct maps *maps);
