/* A unit's line table. */
#pragma once

#include "objects/dwarf/dwarf_image.h"

struct source_place {
    const char *file; /* "" if unknown */
    uint32_t line;
};

struct source_lines;

/* `root` is a unit of `image`, from `file`. A table that cannot be read knows no place. */
struct source_lines *source_lines_open(const struct elf_file *file, const struct dwarf_image *image,
                                       Dwarf_Die root);
void source_lines_close(struct source_lines *lines);

/* Paths have no "." or inner "..", so a header has one in every unit. They last until closing. */
const char *source_lines_file(struct source_lines *lines, uint64_t number);
struct source_place source_lines_at(struct source_lines *lines, uint64_t address);

/* Likewise, but a row that starts before `floor` does not count. */
struct source_place source_lines_since(struct source_lines *lines, uint64_t floor,
                                       uint64_t address);
