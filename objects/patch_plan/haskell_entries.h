/* Where the entries of Haskell functions are counted. */
#pragma once

#include "objects/patch_plan/selection.h"

/*
 * Takes the Haskell code out of `bodies`. Puts back, in runs of instructions, the functions that
 * are asked for, and adds those to the plan. The rest goes into `data`, which is not to be decoded.
 */
void haskell_entries_select(struct selection *selection, body_list *bodies, range_list *data);
