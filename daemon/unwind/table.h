/* One object's call frame information, with each address's rule cached. */
#pragma once

#include "daemon/process/object_file.h"

struct unwind_table;

/* Never fails: an object with no CFI has an empty table. Borrows `file`. */
struct unwind_table *unwind_table_open(const struct object_file *file);
void unwind_table_close(struct unwind_table *table);
