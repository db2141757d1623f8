/*
 * Linkers (--icf) and compilers give functions whose code came out identical one body. Nothing then
 * says which of them ran. Such a body has several symbols, but so has a function with aliases.
 */
#pragma once

#include "objects/elf/elf_file.h"
#include "objects/tables/symbol.h"

struct dwarf_units;

/* Zeroed, it says that the code is one function's. */
struct shared_code {
    size_t count;               /* of functions */
    char *name;                 /* the first one's, in alphabetical order */
    char *others;               /* as `trace_function.shared_with` */
    bool differ_only_in_source; /* static functions of one name, which may be one in a header */
};

void shared_code_deinit(struct shared_code *shared);

/*
 * From `symbols`, which have one address. `best` is the one that would otherwise name the code.
 * `linker_folds` says that the object's linker is one that can fold code.
 */
struct shared_code shared_code_of_symbols(const struct symbol *symbols, size_t count,
                                          const struct symbol *best, bool linker_folds);

static inline bool is_linked_by_gold(const struct elf_file *file)
{
    return elf_file_section(file, ".note.gnu.gold-version");
}

/* For gold, which drops the symbols of folded static functions but keeps their DWARF. */
struct shared_code shared_code_in_dwarf(struct dwarf_units *units, uint64_t address);
