/* What an object file's headers say: enough to place its mappings, and to tell what built it. */
#pragma once

#include "lib/base/bytes.h"

enum {
    MAX_SUMMARY_ROWS = 1024, /* of each list */
    MAX_SUMMARY_TEXT = 4096,
};

struct segment {
    uint64_t offset, address, size;
};

typedef VECTOR(struct segment) segment_list;

struct section_row {
    const char *name;
    uint64_t address, size;
};

/* Zeroed, it owns nothing. Strings are "" where the file has none. */
struct summary {
    uint64_t entry;
    bool is_native;          /* of the daemon's own architecture */
    const char *build_id;    /* in hexadecimal */
    const char *interpreter; /* the dynamic loader's path */
    const char *comment;     /* the tools that built it, one a line */
    segment_list code, data; /* the loaded segments: executable, and not */
    VECTOR(struct section_row) sections;
    byte_vector bytes; /* hold the strings of one that was read */
};

void summary_write(const struct summary *summary, byte_vector *bytes);

/* Takes over the bytes. After a failure the summary is that of an empty file. */
bool summary_read(struct summary *summary, byte_vector reply);
void summary_deinit(struct summary *summary);

/* NULL if there is none. */
const struct section_row *summary_section(const struct summary *summary, const char *name);
