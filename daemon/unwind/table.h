/* What one object's file says about unwinding: its call frame information, and its instructions. */
#pragma once

#include "daemon/process/object_file.h"
#include "daemon/unwind/rule.h"

struct unwind_table;

/* Never fails: an object with no CFI has an empty table. Borrows `file`. */
struct unwind_table *unwind_table_open(const struct object_file *file);
void unwind_table_close(struct unwind_table *table);

/* As `machine_code_rule`, with `pc` in the file's terms. Slow: see rule_cache.h. */
struct rule unwind_table_rule(struct unwind_table *table, uint64_t pc, bool exact);

/* A place for the rule cache's name for this table; 0 at first. */
uint64_t *unwind_table_serial(struct unwind_table *table);
