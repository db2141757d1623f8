/* Finds the jumps that would land within a patch, or that would be taken for calls. */
#pragma once

#include "daemon/calls/candidate.h"
#include "daemon/symbols/range.h"

struct loaded_section {
    uint64_t address, size;
    uint8_t *bytes;
    bool is_code;
};

/* An object's bytes as they are loaded. */
struct program_text {
    VECTOR(struct loaded_section) sections; /* ascending */
    range_list bodies; /* ascending; `owner` is shared by a function and its cold part */
};

/* From `address` to the end of its section; empty outside every section. */
struct cursor program_text_at(const struct program_text *text, uint64_t address);

/* Refuses each candidate that has such a jump. */
void references_check(const struct program_text *text, candidate_list *candidates);
