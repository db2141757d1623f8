/* Applies a rule to a frame. */
#pragma once

#include "arch/arch.h"
#include "daemon/unwind/expression.h"

/* False if the caller's pc or stack pointer cannot be had. */
bool rule_apply(const struct rule *rule, struct frame_view *view, struct registers *caller);
