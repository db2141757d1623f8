/*
 * Decoded instructions. machine/instruction.h defines:
 *   INSTRUCTION_PARTS         the members in which the architecture keeps the rest of one
 *   INSTRUCTION_ALIGNMENT
 */
#pragma once

#include "arch/arch.h"
#include "machine/instruction.h"

enum flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH, /* to `target`, or on */
    FLOW_JUMP,   /* to `target`, which is 0 if computed */
    FLOW_RETURN,
    FLOW_TRAP,
};

struct instruction {
    uint64_t address, next, target;
    enum flow flow;
    bool is_padding;
    INSTRUCTION_PARTS
};

bool decoder_decode(struct decoder *decoder, uint64_t address, struct instruction *instruction);

/* The rule at a computed jump that leaves its function, as a PLT's does; else RULE_NONE. */
struct rule leaving_jump_rule(struct decoder *decoder, const struct instruction *jump);

/* The rule at `pc`, if that is within the usual prologue of a linked frame; else RULE_NONE. */
struct rule prologue_rule(struct decoder *decoder, uint64_t pc);
