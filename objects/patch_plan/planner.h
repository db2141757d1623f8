/* Decides, from an object's file alone, which of its functions to count and how. */
#pragma once

#include "objects/symbols.h"
#include "objects/tables/patch_plan.h"

/* Appends the plan, as `patch_plan_write` does. */
void plan_patches(const struct object_file *file, struct symbols *symbols,
                  const struct plan_request *request, byte_vector *bytes);
