/*
 * An object's symbols, from .symtab, .dynsym, MiniDebugInfo, its separate debug file, Go's function
 * table and the PLT. No DWARF is read. A table is for one thread; several may be open on one file.
 */
#pragma once

#include "objects/elf/elf_file.h"
#include "objects/symbols/demangle.h"
#include "objects/symbols/shared_code.h"

struct symbol_table;

/* Never fails: what cannot be read is left out. Symbols last as long as the table. */
struct symbol_table *symbol_table_open(const struct object_file *file);
void symbol_table_close(struct symbol_table *table);

/*
 * The symbols of code, by address, one for each address: the best name among its aliases, with
 * their greatest size, and SYMBOL_IFUNC if any is. Labels inside a sized symbol are left out.
 */
const symbol_list *symbol_table_code(const struct symbol_table *table);

/* Every defined symbol, in no order; one that is in two tables comes twice. */
const symbol_list *symbol_table_all(const struct symbol_table *table);

/* Leaves only variables in that list. Naming an address needs no more. */
void symbol_table_keep_for_naming(struct symbol_table *table);

/* Among all of them, by the linker's name; or NULL. A linear search. */
const struct symbol *symbol_table_find(const struct symbol_table *table, const char *name);

/*
 * The symbol of code that holds `address`, or NULL. One with no size reaches to the next symbol,
 * the next CFI entry or the end of its section; in a stripped object, only as far as it can run.
 */
const struct symbol *symbol_table_at(struct symbol_table *table, uint64_t address);

/* The functions whose code one of `symbol_table_code` is. The caller releases it. */
struct shared_code symbol_table_shared(const struct symbol_table *table,
                                       const struct symbol *symbol);

/* Code that has no symbol: one CFI entry, or else all that lies between known functions. */
struct unnamed_code {
    uint64_t start, end;
    bool is_one_function;
};

struct unnamed_code symbol_table_unnamed_at(struct symbol_table *table, uint64_t address);

/* The object opened, and its separate debug file. Either may be NULL. They stay the table's. */
const struct elf_file *symbol_table_file(const struct symbol_table *table);
const struct elf_file *symbol_table_debug_file(const struct symbol_table *table);

/* The name that a trace shows, for the caller to free. Several bodies may share it. */
char *symbol_function_name(const struct symbol *symbol);
enum body_kind symbol_body_kind(const struct symbol *symbol);
