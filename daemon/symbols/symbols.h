/* Names the addresses of one ELF file, from its symbol tables and whatever DWARF can be found. */
#pragma once

#include "daemon/process/object_file.h"
#include "daemon/symbols/code.h"

struct symbols;

/* Never fails: what cannot be read leaves addresses unnamed. Borrows `file`. One thread at a time.
 */
struct symbols *symbols_open(const struct object_file *file);
void symbols_close(struct symbols *symbols);

/* As `code_operations.name`. */
void symbols_name(struct symbols *symbols, uint64_t address, named_frames *names);
