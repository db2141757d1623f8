/*
 * DWARF as libdw sees it: chosen sections, in memory, behind an ELF header of our own. Given the
 * file itself, libdw would inflate every section, needed or not, and could read no package of
 * split units. It cannot open the files that DWARF refers to from inside the sandbox.
 */
#pragma once

#include <elfutils/libdw.h>

#include "objects/elf/lazy_section.h"

enum dwarf_section {
    DWARF_INFO,
    DWARF_ABBREV,
    DWARF_STR,
    DWARF_STR_OFFSETS,
    DWARF_RNGLISTS,
    DWARF_RANGES,
    DWARF_ADDR,
    DWARF_LINE,
    DWARF_LINE_STR,
    DWARF_FRAME, /* this and the rest are read only on request */
    DWARF_LOC,
    DWARF_LOCLISTS,
    DWARF_SECTION_COUNT,
};

struct dwarf_sections {
    struct cursor bytes[DWARF_SECTION_COUNT];
    void *owned[DWARF_SECTION_COUNT]; /* NULL where the bytes are borrowed or mapped */
    struct lazy_section *lazy[DWARF_SECTION_COUNT];
    void *mapped_file;
    size_t mapped_size;
};

/* What naming needs. `suffix` is "" or ".dwo". */
struct dwarf_sections dwarf_sections_read(const struct elf_file *file, const char *suffix);

/*
 * Likewise, but mapped or inflated on demand, so that only the units that are looked into take
 * memory. They change if the file does.
 */
struct dwarf_sections dwarf_sections_map(const struct elf_file *file, bool with_locations);

/* Gives back memory that was not needed of late. The sections stay readable. */
void dwarf_sections_release_pages(const struct dwarf_sections *sections);

void dwarf_sections_deinit(struct dwarf_sections *sections);

struct dwarf_image {
    Dwarf *dwarf;
    struct dwarf_sections sections;
    Elf *elf;
    struct image_headers *headers;
};

/* Takes over the sections. NULL if libdw rejects them. */
struct dwarf_image *dwarf_image_create(struct dwarf_sections sections);

void dwarf_image_close(struct dwarf_image *image);
