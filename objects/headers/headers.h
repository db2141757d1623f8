/* Reads an object's program and section headers. */
#pragma once

#include "objects/tables/object_file.h"
#include "objects/tables/summary.h"

/* Writes a summary, which for a file that is not ELF has no code. */
void headers_summarise(const struct object_file *file, byte_vector *bytes);
