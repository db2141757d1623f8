/* Decodes instructions, with Zydis. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/arch.h"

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
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool decoder_decode(struct decoder *decoder, uint64_t address, struct instruction *instruction);

/* The number of the general register that holds `name`, or REGISTER_COUNT. */
unsigned register_holding(ZydisRegister name);
