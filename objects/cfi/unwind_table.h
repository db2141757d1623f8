/* Unwinding rules for code in the helper, which reads the file itself. */
#pragma once

#include "arch/machine_code.h"
#include "objects/tables/object_file.h"

struct unwind_table;

/* Never fails: an object with no CFI has an empty table. Borrows `file`. */
struct unwind_table *unwind_table_open(const struct object_file *file);
void unwind_table_close(struct unwind_table *table);

/* Its addresses are in the file's terms. */
struct machine_code *unwind_table_code(struct unwind_table *table);
