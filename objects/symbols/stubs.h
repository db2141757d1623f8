/* Code that only jumps elsewhere. */
#pragma once

#include "objects/symbols/elf_symbols.h"

/* Appends the PLT's entries to `symbols`, which already holds the object's IFUNCs. */
void stubs_collect_plt(const struct elf_file *file, const struct elf_symbols *dynamic,
                       symbol_list *symbols);

/* Where a function jumps, if that is all it does; else 0. */
uint64_t stubs_jump_target(const struct elf_file *file, const struct symbol *function);
