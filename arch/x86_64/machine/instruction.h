/* See arch/instruction.h. */
#pragma once

#include <Zydis/Zydis.h>

enum {
    INSTRUCTION_ALIGNMENT = 1
};

#define INSTRUCTION_PARTS                                                                          \
    ZydisDecodedInstruction decoded;                                                               \
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
