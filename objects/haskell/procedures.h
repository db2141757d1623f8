/* Finds the procedures of an object's text. */
#pragma once

#include "objects/haskell/code.h"

/* Leaves their functions to be filled in. */
void procedures_find(struct haskell_code *code);
