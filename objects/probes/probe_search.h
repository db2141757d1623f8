/* Finds a requested function in one object, and decides whether it can be probed. */
#pragma once

#include "objects/tables/object_file.h"
#include "objects/tables/probe.h"

/* Writes a `probe_answer`. */
void probe_search(const struct object_file *file, const struct probe_query *query,
                  byte_vector *bytes);
