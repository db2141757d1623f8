/*
 * Places where stacks begin or are joined, known by their instructions: they often have no CFI,
 * wrong CFI or no symbol.
 */
#pragma once

#include "arch/x86_64/decoder.h"

/* For a signal's return, and the start of a thread or fiber. Otherwise RULE_NONE. */
struct rule landmark_rule(struct decoder *decoder, uint64_t pc, bool exact);

/* Whether `address` is in the code that the kernel starts a program in. */
bool is_in_entry_code(struct decoder *decoder, uint64_t address);

bool follows_call(struct decoder *decoder, uint64_t pc);

/* Whether both threads run the instruction at `pc`, on their way out of clone. */
bool follows_clone(struct decoder *decoder, uint64_t pc);
