/* Where functions start and end according to .eh_frame, which stripping leaves in place. */
#pragma once

#include "lib/base/range.h"
#include "objects/elf/elf_file.h"

/* Fills an empty list, and sorts it. */
void cfi_entries_read(const struct elf_file *file, range_list *entries);
