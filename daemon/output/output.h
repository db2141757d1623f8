/*
 * Where traces go: one file, or with --rotate a folder of them. Opening checks the place and
 * changes no earlier trace, so a run that fails to start loses nothing.
 */
#pragma once

#include "daemon/core/invoker.h"
#include "daemon/output/relay.h"
#include "lib/trace/records.h"

struct output_options {
    const char *path;
    uint64_t rotate; /* nanoseconds; 0: one file */
    uint64_t keep;   /* bytes; 0: no limit */
    const char *on_rotate;
};

struct output;

struct output_operations {
    /*
     * Start and end one file, on the thread that writes. `begin` returns a descriptor that stays
     * the output's, or -1, and sets `output->name`. `end` is also called after a write has failed.
     */
    int (*begin)(struct output *self, const struct trace_header *header, struct error *error);
    bool (*end)(struct output *self, struct error *error);

    /* After the last `end`, or with no `begin`. Frees the output. */
    void (*close)(struct output *self);
};

/* Embedded in its implementation. */
struct output {
    const struct output_operations *operations;
    const char *name;    /* of the file being written, for messages */
    struct relay *relay; /* after `begin`, if the output is not a file; else NULL */
};

/* Both borrow their arguments. Any thread that they start must block every signal. */
struct output *file_output_open(const struct output_options *options, const struct invoker *invoker,
                                struct error *error);
struct output *folder_output_open(const struct output_options *options,
                                  const struct invoker *invoker, struct error *error);

/* An O_PATH descriptor of a folder, or -1. Follows only symlinks that the invoker trusts. */
int open_trusted_folder(const char *path, const struct invoker *invoker, struct error *error);

/* Creates `name` in the folder, new, the invoker's and private to them; `path` is for messages. */
int create_private_file(int folder_fd, const char *name, const char *path,
                        const struct invoker *invoker, struct error *error);
