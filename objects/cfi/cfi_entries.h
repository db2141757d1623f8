/* The entries of .eh_frame, which stripping leaves in place, or of .debug_frame. */
#pragma once

#include "lib/base/id_map.h"
#include "lib/base/range.h"
#include "objects/elf/elf_file.h"

/* What several entries share: a CIE. */
struct cfi_common {
    uint64_t code_factor, data_factor, return_column;
    uint8_t encoding, word_size; /* of addresses */
    bool has_data, interrupts;
    struct cursor instructions;
};

/* One function's: an FDE. */
struct cfi_entry {
    uint64_t start, end;
    struct cursor instructions;
    const struct cfi_common *common;
};

struct cfi_section {
    uint8_t *bytes;
    VECTOR(struct cfi_entry) entries; /* ascending; only those of code that the linker kept */
    struct id_map commons;            /* by offset */
};

/* Damaged entries are left out, and so are later ones for the same address. `file` may be NULL. */
struct cfi_section cfi_section_read(const struct elf_file *file, const char *name);
void cfi_section_deinit(struct cfi_section *section);

/* Where functions start and end according to .eh_frame. Fills an empty list, and sorts it. */
void cfi_entries_read(const struct elf_file *file, range_list *entries);
