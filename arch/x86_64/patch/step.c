#include "arch/x86_64/patch/step.h"

enum {
    MAX_REACH = 1 << 30 /* leaves the rest of a 32-bit displacement for placing the stub */
};

bool step_decode(struct cursor *code, uint64_t address, struct step *step)
{
    ZydisDecoder decoder = long_mode_decoder();

    return instruction_decode(code, address, &step->bare) &&
           ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &step->bare.context, &step->bare.parts,
                                                   step->operands, ZYDIS_MAX_OPERAND_COUNT));
}

bool transfers_control(const ZydisDecodedInstruction *parts)
{
    switch (parts->meta.category) {
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_SYSRET:
    case ZYDIS_CATEGORY_SYSTEM:
        return true;
    default:
        return parts->mnemonic == ZYDIS_MNEMONIC_UD0 || parts->mnemonic == ZYDIS_MNEMONIC_UD1 ||
               parts->mnemonic == ZYDIS_MNEMONIC_UD2;
    }
}

/* The stack, thread-local variables and the program's own variables are always there. */
static bool access_can_fault(const ZydisDecodedOperand *operand, bool has_frame_pointer)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
        return false;
    if (operand->mem.index != ZYDIS_REGISTER_NONE)
        return true;
    if (operand->mem.base == ZYDIS_REGISTER_RSP ||
        (operand->mem.base == ZYDIS_REGISTER_RBP && has_frame_pointer))
        return false;
    if (operand->mem.base == ZYDIS_REGISTER_RIP)
        return operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    return operand->mem.base != ZYDIS_REGISTER_NONE || operand->mem.segment != ZYDIS_REGISTER_FS;
}

static bool only_moves_bits(const ZydisDecodedInstruction *parts)
{
    return parts->meta.category == ZYDIS_CATEGORY_DATAXFER ||
           parts->meta.category == ZYDIS_CATEGORY_BROADCAST ||
           parts->meta.category == ZYDIS_CATEGORY_LOGICAL ||
           parts->meta.category == ZYDIS_CATEGORY_LOGICAL_FP;
}

/* Arithmetic on floats can trap, and programs try newer instructions to see whether they exist. */
bool can_fault(const struct step *step, struct assurances assured)
{
    const ZydisDecodedInstruction *parts = &step->bare.parts;

    if (parts->mnemonic == ZYDIS_MNEMONIC_NOP || parts->mnemonic == ZYDIS_MNEMONIC_ENDBR64)
        return false;
    for (int i = 0; i < parts->operand_count; i++) {
        if (access_can_fault(&step->operands[i], assured.has_frame_pointer))
            return true;
    }
    switch (parts->meta.isa_ext) {
    case ZYDIS_ISA_EXT_BASE:
    case ZYDIS_ISA_EXT_LONGMODE:
        return parts->mnemonic == ZYDIS_MNEMONIC_DIV || parts->mnemonic == ZYDIS_MNEMONIC_IDIV ||
               parts->mnemonic == ZYDIS_MNEMONIC_CPUID || parts->meta.category == ZYDIS_CATEGORY_IO;
    case ZYDIS_ISA_EXT_SSE:
    case ZYDIS_ISA_EXT_SSE2:
        return !assured.floats_never_trap && !only_moves_bits(parts);
    case ZYDIS_ISA_EXT_AVX:
    case ZYDIS_ISA_EXT_AVX2:
    case ZYDIS_ISA_EXT_AVX512EVEX:
        return !only_moves_bits(parts);
    default:
        return true;
    }
}

static bool plan_transfer(const struct bare_instruction *instruction, struct displaced *displaced)
{
    const ZydisDecodedInstruction *parts = &instruction->parts;
    bool is_direct = parts->raw.imm[0].is_relative;

    if (parts->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        (parts->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE))
        return false;
    switch (parts->mnemonic) {
    case ZYDIS_MNEMONIC_RET:
        return true;
    case ZYDIS_MNEMONIC_CALL:
        /* The stub is called in its place, so the return address is the original one. */
        displaced->move = is_direct ? MOVE_CALL : MOVE_INDIRECT_CALL;
        return displaced->target && parts->length >= JUMP_SIZE && parts->length <= MAX_EDIT_SIZE;
    case ZYDIS_MNEMONIC_JMP:
        displaced->move = is_direct ? MOVE_JUMP : MOVE_COPY;
        return true;
    default:
        /* Of the branches, `loop`, `jrcxz` and `xbegin` have no long form or cannot be split. */
        displaced->move = MOVE_BRANCH;
        displaced->condition = parts->opcode & 0xf;
        displaced->falls_through = true;
        return parts->meta.category == ZYDIS_CATEGORY_COND_BR &&
               parts->opcode >> 4 == (parts->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 7 : 8);
    }
}

bool plan_move(const struct bare_instruction *instruction, struct displaced *displaced)
{
    const ZydisDecodedInstruction *parts = &instruction->parts;

    *displaced = (struct displaced){instruction_destination(instruction), .length = parts->length};
    if (instruction_is_rip_relative(instruction)) {
        displaced->target = instruction_rip_operand(instruction);
        displaced->relative_at = parts->raw.disp.offset;
    }
    if ((parts->attributes & ZYDIS_ATTRIB_IS_RELATIVE) &&
        (parts->address_width != 64 ||
         displaced->target - instruction->address + MAX_REACH > UINT64_C(2) * MAX_REACH))
        return false;
    if (transfers_control(parts))
        return plan_transfer(instruction, displaced);
    displaced->falls_through = true;

    /* Indirect branches must land on the first, and other tools rewrite the second. */
    return !parts->raw.imm[0].is_relative && parts->mnemonic != ZYDIS_MNEMONIC_ENDBR64 &&
           parts->mnemonic != ZYDIS_MNEMONIC_NOP;
}

bool sets_frame_pointer(const struct step *step)
{
    const ZydisDecodedOperand *to = &step->operands[0], *from = &step->operands[1];

    return step->bare.parts.mnemonic == ZYDIS_MNEMONIC_MOV &&
           to->type == ZYDIS_OPERAND_TYPE_REGISTER && to->reg.value == ZYDIS_REGISTER_RBP &&
           from->type == ZYDIS_OPERAND_TYPE_REGISTER && from->reg.value == ZYDIS_REGISTER_RSP;
}
