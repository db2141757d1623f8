/* An executable, library or other source of mapped code. Processes that map one file share it. */
#pragma once

#include "daemon/core/frame.h"
#include "daemon/process/object_names.h"
#include "objects/tables/file_code.h"

/* What a runtime has learnt from the file. Embedded in its implementation. */
struct object_data {
    const void *owner;
    void (*destroy)(struct object_data *data); /* on either thread */
};

struct object {
    struct code code;
    struct object_file file;
    struct summary summary;
    struct object_names names; /* the recorder's thread's */

    /* The draining thread's. */
    struct helper *helper;
    struct file_code machine_code;
    uint64_t rule_serial; /* the rule cache's name for it; 0 at first */
    bool is_probed;       /* by the runtimes */
    VECTOR(struct object_data *) runtime_files;
};

/*
 * Takes over `fd`, which may be -1, and duplicates `root_fd`. Release it through its `code`, before
 * the helpers are destroyed.
 */
struct object *object_create(const struct helpers *helpers, int fd, int root_fd, const char *path);

/* NULL for code of another kind, or none. */
struct object *object_of_code(struct code *code);

/* Reads instructions from the file; false unless it has them all. */
bool object_read_code(const struct object *object, uint64_t address, void *bytes, size_t size);

/* Likewise for constants and initial values, which older linkers put among the instructions. */
bool object_read_data(const struct object *object, uint64_t address, void *bytes, size_t size);

/* What to subtract from an address in such a mapping, to get the address in the file's terms. */
uint64_t object_bias(const struct object *object, uint64_t start, uint64_t size, uint64_t offset);

/* NULL if the file is not at hand. The draining thread's. */
struct machine_code *object_machine_code(struct object *object);

/* As `helper_ask`, on the draining thread. False too if the file is not at hand. */
bool object_ask(const struct object *object, enum request_kind kind, const byte_vector *arguments,
                byte_vector *reply);
