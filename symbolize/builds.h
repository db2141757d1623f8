/* Finds the best file for each build id, and names its addresses through a helper. */
#pragma once

#include "daemon/helper/downloads.h"
#include "daemon/process/object_names.h"
#include "lib/trace/rename.h"

enum richness {
    HAS_NOTHING,
    HAS_CODE, /* and perhaps a link to its debug file */
    HAS_SYMBOLS,
    HAS_DWARF,
};

struct build {
    char *best_path; /* or NULL */
    enum richness richness;

    /* For one that the trace needs. */
    char *object; /* the path that it had there */
    struct object_file file;
    struct object_names names;
    uint64_t asked, named; /* addresses */
};

struct builds {
    struct trace_namer namer;
    struct debug_source source;
    struct helper *helper;
    struct downloads downloads;
    int root_fd;
    struct intern_table ids;
    VECTOR(struct build *) by_id;
};

/* Borrows `warnings`. Deinitialise it even after a failure. */
bool builds_init(struct builds *builds, struct warnings *warnings, struct error *error);
void builds_deinit(struct builds *builds);

/* Notes the build id of each ELF file in and below a folder, or of one file. */
bool builds_search(struct builds *builds, const char *path, struct error *error);
