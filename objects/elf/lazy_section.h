/*
 * A section that zlib compressed, as memory whose pieces are inflated when they are first read.
 * libdw reads where it likes, so the reads are noticed as page faults. For one thread only.
 */
#pragma once

#include "objects/elf/elf_file.h"

struct lazy_section;

/* Borrows `file`. NULL if the section is small, or stored otherwise. Damaged parts read as zeros.
 */
struct lazy_section *lazy_section_open(const struct elf_file *file,
                                       const struct elf_section *section, struct cursor *bytes);
void lazy_section_close(struct lazy_section *lazy);

enum {
    RESTS_TO_RELEASE = 2
};

/* Gives back the pieces that were not read during the last RESTS_TO_RELEASE calls. */
void lazy_section_rest(struct lazy_section *lazy);
