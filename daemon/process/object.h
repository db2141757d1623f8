/* An executable, library or other source of mapped code. Processes that map one file share it. */
#pragma once

#include "daemon/core/frame.h"
#include "objects/elf/object_file.h"

struct segment {
    uint64_t offset, address, size;
};

/* What a runtime has learnt from the file. Embedded in its implementation. */
struct object_data {
    const void *owner;
    void (*destroy)(struct object_data *data); /* on either thread */
};

struct object {
    struct code code;
    struct object_file file;
    uint64_t entry;                  /* ELF's entry point */
    VECTOR(struct segment) segments; /* the executable ones */
    struct unwind_table *unwind_table;
    struct symbols *symbols;

    bool is_probed; /* by the runtimes */
    VECTOR(struct object_data *) runtime_files;
};

/* Takes over `fd`, which may be -1, and duplicates `root_fd`. Release it through its `code`. */
struct object *object_create(int fd, int root_fd, const char *path);

/* NULL for code of another kind, or none. */
struct object *object_of_code(struct code *code);

/* Reads instructions from the file; false unless it has them all. */
bool object_read_code(const struct object *object, uint64_t address, void *bytes, size_t size);

/* What to subtract from an address in such a mapping, to get the address in the file's terms. */
uint64_t object_bias(const struct object *object, uint64_t start, uint64_t size, uint64_t offset);

/* Opened at first use; NULL if the file is not at hand. The draining thread's. */
struct unwind_table *object_unwind_table(struct object *object);

/* Opened at first use; NULL if the file is not at hand. The recorder's thread's. */
struct symbols *object_symbols(struct object *object);
