/* Finds the very file behind a mapping, and shares one object among all that map it. */
#pragma once

#include "daemon/core/event.h"
#include "daemon/process/process.h"

struct object_store {
    const struct helpers *helpers;
    VECTOR(struct stored_object) objects;
    struct object *vdso, *anonymous;
    int own_root_fd;
    bool out_of_descriptors; /* some file could not be opened for that reason */
};

void object_store_init(struct object_store *store, const struct helpers *helpers);
void object_store_deinit(struct object_store *store);

/* The caller releases it. If the file is gone or replaced, the object has its path alone. */
struct object *object_store_get(struct object_store *store, const struct process *process,
                                const struct mapped_file *map);

/* Likewise for a file that is open already. Takes over `fd`, which may be -1. */
struct object *object_store_share(struct object_store *store, int fd, int root_fd,
                                  const char *path);

/* Closes objects that nothing has used for a while, or too many of them. */
void object_store_tidy(struct object_store *store, uint64_t now);
