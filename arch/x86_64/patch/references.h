/* Where control can enter the code around some functions, and which bytes there never run. */
#pragma once

#include "arch/sites.h"

enum {
    MAX_BLOCK_SIZE = 256, /* how far into a function its site may be */
};

struct references {
    const struct program_text *text;
    VECTOR(uint8_t *) entered; /* for each section of code, a bit for each byte */
    range_list padding;        /* ascending */
};

/* Also refuses requests that loop back to their start, or that cannot be decoded. */
void references_find(struct references *references, const struct program_text *text,
                     site_request_list *requests);
void references_deinit(struct references *references);

/* The first address in [start, end) that a branch, a table or an operand refers to; or `end`. */
uint64_t references_next(const struct references *references, uint64_t start, uint64_t end);
