/* One instruction with its operands, and whether it could run in a stub instead. */
#pragma once

#include "arch/sites.h"
#include "arch/x86_64/patch/decode.h"

struct step {
    struct bare_instruction bare;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool step_decode(struct cursor *code, uint64_t address, struct step *step);

bool transfers_control(const ZydisDecodedInstruction *parts);
bool sets_frame_pointer(const struct step *step);

struct assurances {
    bool has_frame_pointer, floats_never_trap;
};

bool can_fault(const struct step *step, struct assurances assured);

/* False if it must stay where it is. */
bool plan_move(const struct bare_instruction *instruction, struct displaced *displaced);
