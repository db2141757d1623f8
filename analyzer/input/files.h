/*
 * Turns paths into the files to read: a folder's traces, each file once, in order of time. Files
 * are opened twice, first for their headers, so that thousands need few descriptors.
 */
#pragma once

#include <sys/stat.h>

#include "analyzer/model/tally/tally.h"
#include "lib/trace/reader.h"

struct input {
    char *path;
    const char *name;
    bool in_folder; /* where one bad file must not hide the rest */
    struct stat status;
    FILE *file;                      /* NULL while it is closed */
    struct trace_reader *reader;     /* NULL for another tool's file */
    uint64_t start, recording, part; /* 0 for another tool's file */
    bool is_trace, skipped;
};

struct inputs {
    struct tally *tally; /* takes the warnings */
    VECTOR(struct input) list;
};

/* Fails if `output`, which may be NULL, is an input or any trace. Needs inputs_deinit either way.
 */
bool inputs_find(struct inputs *inputs, const string_list *paths, const char *output,
                 struct error *error);
void inputs_deinit(struct inputs *inputs);

/* If it cannot be opened, a folder's file is marked as skipped; any other is a failure. */
bool inputs_open(struct inputs *inputs, struct input *input, struct error *error);
void input_close(struct input *input);
