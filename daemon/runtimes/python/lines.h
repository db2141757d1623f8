/* A code object's table from instructions to lines. */
#pragma once

#include "lib/base/cursor.h"

/* The line of the instruction at this offset in bytes, in Python 3.`minor`; 0 if it has none. */
uint32_t python_line_at(struct cursor table, unsigned minor, uint32_t first_line, uint32_t offset);
