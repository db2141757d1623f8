/* One instruction, and the few questions that are asked of it. */
#pragma once

#include <Zydis/Zydis.h>

#include "lib/base/cursor.h"

struct instruction {
    uint64_t address;
    ZydisDecodedInstruction parts;
};

/* Takes the next instruction from `code`, which is at `address`. */
static inline bool instruction_decode(struct cursor *code, uint64_t address,
                                      struct instruction *instruction)
{
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    instruction->address = address;
    return code->left &&
           ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code->next, code->left,
                                                      &instruction->parts)) &&
           cursor_take(code, instruction->parts.length);
}

static inline uint64_t instruction_end(const struct instruction *instruction)
{
    return instruction->address + instruction->parts.length;
}

/* Where a direct jump, branch or call goes; otherwise 0. */
static inline uint64_t instruction_destination(const struct instruction *instruction)
{
    const struct ZydisDecodedInstructionRawImm_ *operand = &instruction->parts.raw.imm[0];

    return operand->is_relative ? instruction_end(instruction) + operand->value.s : 0;
}

static inline bool instruction_is_rip_relative(const struct instruction *instruction)
{
    return (instruction->parts.attributes & ZYDIS_ATTRIB_IS_RELATIVE) &&
           !instruction->parts.raw.imm[0].is_relative;
}

static inline uint64_t instruction_rip_operand(const struct instruction *instruction)
{
    return instruction_end(instruction) + instruction->parts.raw.disp.value;
}
