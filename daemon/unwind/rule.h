/* Applies a rule to a frame. */
#pragma once

#include "arch/arch.h"
#include "daemon/unwind/expression.h"

struct general_rule {
    struct expression cfa;
    struct expression registers[REGISTER_COUNT]; /* empty: unchanged if preserved, else lost */
    bool interrupts;                             /* the caller did not call: its pc is exact */
    Dwarf_Op short_cfa, short_registers[REGISTER_COUNT][3]; /* what those may refer to */
};

/* False if the caller's pc or stack pointer cannot be had. */
bool rule_apply(const struct rule *rule, struct frame_view *view, struct registers *caller);
