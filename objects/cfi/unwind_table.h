/* What one object's file says about unwinding: its call frame information, and its instructions. */
#pragma once

#include "arch/machine_code.h"
#include "objects/elf/object_file.h"

struct unwind_table;

/* Never fails: an object with no CFI has an empty table. Borrows `file`. */
struct unwind_table *unwind_table_open(const struct object_file *file);
void unwind_table_close(struct unwind_table *table);

/* Its addresses are in the file's terms. */
struct machine_code *unwind_table_code(struct unwind_table *table);

/* A place for the rule cache's name for this table; 0 at first. */
uint64_t *unwind_table_serial(struct unwind_table *table);
