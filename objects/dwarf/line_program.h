/*
 * Finds an address's row in a unit's line program. libdw would expand and sort every row, which was
 * half of the daemon's memory on Python, and would mix discarded code's rows with the real ones.
 * Here one pass leaves a bookmark every so often, and a lookup runs the program on from the
 * nearest.
 */
#pragma once

#include "lib/base/range.h"
#include "objects/elf/elf_file.h"

struct line_row {
    uint64_t address;
    uint32_t file, line;
};

struct line_program {
    unsigned version;
    size_t offset_size;
    struct cursor file_table;
    struct cursor instructions;
    const uint8_t *operand_counts;
    uint8_t instruction_size, line_range, first_special;
    int line_base;

    bool is_indexed;
    VECTOR(struct line_bookmark) bookmarks;
    range_list spans; /* whose owners are bookmarks */
};

/* Reads the header of the table that starts `bytes`, and borrows them. */
bool line_program_init(struct line_program *program, struct cursor bytes);
void line_program_deinit(struct line_program *program);

/* `file` says where there is code. */
bool line_program_find(struct line_program *program, const struct elf_file *file, uint64_t address,
                       struct line_row *row);
