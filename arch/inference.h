/*
 * Finds the rule for code that has no CFI, from its instructions alone. The stack is never searched
 * for what looks like a return address: stale ones are common, and would be frames that never were.
 */
#pragma once

#include "arch/x86_64/decoder.h"

/* Follows the code from `pc` to a return; failing that, from the function's start to `pc`. */
struct rule infer_rule(struct decoder *decoder, uint64_t pc, bool exact);

/* A short look ahead, for a JIT's code: there is much of it, and most keeps a frame pointer. */
struct rule infer_generated_rule(struct decoder *decoder, uint64_t pc, bool exact);
