/*
 * A thunk runs long after the function that built it has returned, and a tail call leaves no frame.
 * But only code that mentions a function can start it, and a whole program shows all such code.
 */
#pragma once

#include "lib/origin/origin.h"
#include "objects/haskell/code.h"
#include "objects/tables/haskell.h"

/* Fills in the referrers of the table's functions, and allocates the labels of the user's. */
void referrers_find(const struct haskell_code *code, struct haskell_table *table);

bool haskell_function_is_mine(struct origin_rules *rules, const struct haskell_function *function);
