/* An object's bytes as they are loaded, read from its file. */
#pragma once

#include "daemon/calls/bodies.h"
#include "lib/base/cursor.h"
#include "lib/base/range.h"

struct loaded_section {
    uint64_t address, size;
    uint8_t *bytes;
    bool is_code;
};

struct program_text {
    VECTOR(struct loaded_section) sections; /* ascending */
    range_list bodies; /* ascending; `owner` is shared by a function and its cold part */
};

/* `text` is zeroed. False if the file is too large or damaged; deinitialise it even then. */
bool program_text_load(struct program_text *text, const struct elf_file *file,
                       const body_list *bodies);
void program_text_deinit(struct program_text *text);

/* From `address` to the end of its section; empty outside every section. */
struct cursor program_text_at(const struct program_text *text, uint64_t address);
