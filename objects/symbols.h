/* Names the addresses of one ELF file, from its symbol tables and whatever DWARF can be found. */
#pragma once

#include <elfutils/libdw.h>

#include "lib/trace/named_frame.h"
#include "objects/tables/object_file.h"

struct symbols;

/* Never fails: what cannot be read stays unnamed. Borrows `file`. One thread at a time. */
struct symbols *symbols_open(const struct object_file *file);

/* Likewise, and DIEs' location lists can be read too, except in split units. */
struct symbols *symbols_open_with_locations(const struct object_file *file);

void symbols_close(struct symbols *symbols);

/* Gives back debug information that was not read of late, and all that naming does not need. */
void symbols_rest(const struct symbols *symbols);

/* False once the file with its DWARF has changed. Recent answers may then be wrong. */
bool symbols_are_intact(const struct symbols *symbols);

/* As `code_operations.name`. */
void symbols_name(struct symbols *symbols, uint64_t address, named_frames *names);

/* The real function at `address`, as `symbols_name` gives it. Its strings last until closing. */
struct trace_function symbols_function(struct symbols *symbols, uint64_t address);

/* What the direct call whose last byte is at `address` calls. The name is "" if there is none. */
struct trace_function symbols_callee(struct symbols *symbols, uint64_t address);

/* Visits each function that DWARF shows inlined somewhere, at least once. Reads every unit. */
typedef void function_visitor(const struct trace_function *function, void *context);
void symbols_each_inlined(struct symbols *symbols, function_visitor *visit, void *context);

/* The DW_TAG_subprogram whose code holds `address`. It lasts until closing. */
bool symbols_function_die(struct symbols *symbols, uint64_t address, Dwarf_Die *die);

/* NULL unless GHC made the object. It lasts until closing. */
struct haskell_code *symbols_haskell(struct symbols *symbols);

struct symbol_table *symbols_table(struct symbols *symbols);
