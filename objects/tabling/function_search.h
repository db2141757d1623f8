/* Finds the function of a --table in one object, and reads its signature. */
#pragma once

#include "objects/tables/object_file.h"
#include "objects/tables/patch_plan.h"

/* False if it is not there. Otherwise the caller frees the table's strings. */
bool search_tabled_function(const struct object_file *file, const char *request,
                            struct planned_table *table);
