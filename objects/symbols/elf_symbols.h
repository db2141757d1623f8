/* Reads ELF's own symbol tables. */
#pragma once

#include "objects/elf/elf_file.h"
#include "objects/tables/symbol.h"

struct elf_symbols {
    void *entries; /* the caller's to free */
    bool is_narrow;
    size_t count;
    char *names; /* likewise */
    size_t names_size;
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. A missing or damaged table has no entries. */
struct elf_symbols elf_symbols_read(const struct elf_file *file, uint32_t type);

/* Yields "" if there is no such entry. */
const char *elf_symbols_entry(const struct elf_symbols *table, size_t index, GElf_Sym *entry);

/* Appends the defined ones. They refer to `table->names`. */
void elf_symbols_collect(const struct elf_symbols *table, const struct elf_file *file,
                         symbol_list *symbols);
