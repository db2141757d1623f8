/* The unwinder's rules, from a table of call frame information. */
#pragma once

#include "objects/tables/cfi_table.h"

/* RULE_NONE if the table says nothing. A general rule refers to the table's bytes. */
struct rule cfi_rule_at(const struct cfi_table *table, uint64_t address);
