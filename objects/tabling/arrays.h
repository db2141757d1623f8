/* Tells a pointer to an array from a pointer to one thing, which C's types do not. */
#pragma once

#include "objects/tabling/dies.h"

/* Whether the parameter at `index` comes with what looks like its count, or its end. */
bool may_point_to_array(const die_list *parameters, size_t index);
