/* Makes the daemon's table of an object's Haskell code, and finds who refers to each function. */
#pragma once

#include "objects/haskell/code.h"

void walk_table_write(const struct haskell_code *code, byte_vector *bytes);
