/*
 * Runs every program of an object's call frame information, in one pass. libdw gives one row at a
 * time, and runs a function's program from its start for each.
 */
#pragma once

#include "objects/tables/cfi_table.h"
#include "objects/tables/object_file.h"

/* Writes the table, which is empty if the object has no such section. */
void cfi_table_build(const struct object_file *object, enum cfi_source source, byte_vector *bytes);
