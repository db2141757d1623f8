/* Decodes an instruction without its operands, which is quick enough for all of an object's code.
 */
#pragma once

#include <Zydis/Zydis.h>

#include "lib/base/cursor.h"

struct bare_instruction {
    uint64_t address;
    ZydisDecodedInstruction parts;
    ZydisDecoderContext context;
};

static inline ZydisDecoder long_mode_decoder(void)
{
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return decoder;
}

/* Takes the next instruction from `code`, which is at `address`. */
static inline bool instruction_decode(struct cursor *code, uint64_t address,
                                      struct bare_instruction *instruction)
{
    ZydisDecoder decoder = long_mode_decoder();

    instruction->address = address;
    return code->left &&
           ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &instruction->context, code->next,
                                                      code->left, &instruction->parts)) &&
           cursor_take(code, instruction->parts.length);
}

static inline uint64_t instruction_end(const struct bare_instruction *instruction)
{
    return instruction->address + instruction->parts.length;
}

/* Where a direct jump, branch or call goes; otherwise 0. */
static inline uint64_t instruction_destination(const struct bare_instruction *instruction)
{
    const struct ZydisDecodedInstructionRawImm_ *operand = &instruction->parts.raw.imm[0];

    return operand->is_relative ? instruction_end(instruction) + operand->value.s : 0;
}

static inline bool instruction_is_rip_relative(const struct bare_instruction *instruction)
{
    return (instruction->parts.attributes & ZYDIS_ATTRIB_IS_RELATIVE) &&
           !instruction->parts.raw.imm[0].is_relative;
}

static inline uint64_t instruction_rip_operand(const struct bare_instruction *instruction)
{
    return instruction_end(instruction) + instruction->parts.raw.disp.value;
}

/* Whether the bytes that follow run only if something leads there. */
static inline bool instruction_never_falls_through(const struct bare_instruction *instruction)
{
    ZydisMnemonic mnemonic = instruction->parts.mnemonic;

    return mnemonic == ZYDIS_MNEMONIC_RET || mnemonic == ZYDIS_MNEMONIC_JMP ||
           mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_HLT;
}
