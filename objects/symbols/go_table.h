/*
 * The table of functions, lines and inlined calls that Go's runtime needs for itself, and that
 * therefore survives stripping. Go 1.18 or later.
 */
#pragma once

#include "objects/symbols/go_module.h"
#include "objects/tables/symbol.h"

struct go_table;

/* NULL unless the file has such a table. Does not keep `file`. */
struct go_table *go_table_open(const struct elf_file *file);
void go_table_close(struct go_table *table);

/* Appends the functions, and closes the table. Returns what holds their names, to be freed. */
char *go_table_into_symbols(struct go_table *table, symbol_list *symbols);

/* The strings last as long as the table. */
struct go_frame {
    const char *function;
    uint32_t first_line; /* of the function; 0 before Go 1.20 */
    const char *file;
    uint32_t line;
};

typedef VECTOR(struct go_frame) go_frames;

/* Appends what is inlined at `address`, innermost first, then the real function; or nothing. */
void go_table_frames_at(const struct go_table *table, uint64_t address, go_frames *frames);
