#include "arch/x86_64/decoder.h"

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return FLOW_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return FLOW_JUMP;
    case ZYDIS_MNEMONIC_RET:
        return FLOW_RETURN;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return FLOW_TRAP;
    default:
        return decoded->meta.category == ZYDIS_CATEGORY_COND_BR ? FLOW_BRANCH : FLOW_NEXT;
    }
}

bool decoder_decode(struct decoder *decoder, uint64_t address, struct instruction *instruction)
{
    const uint8_t *bytes = NULL;
    size_t size = decoder_bytes_at(decoder, address, &bytes);
    ZydisDecodedInstruction *decoded = &instruction->decoded;
    ZydisDecoder zydis;

    ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!size ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&zydis, bytes, size, decoded, instruction->operands)))
        return false;
    instruction->address = address;
    instruction->next = address + decoded->length;
    instruction->flow = flow_of(decoded);
    instruction->is_padding = decoded->mnemonic == ZYDIS_MNEMONIC_NOP;
    instruction->target =
        decoded->raw.imm[0].is_relative ? instruction->next + decoded->raw.imm[0].value.u : 0;
    return true;
}

unsigned register_holding(ZydisRegister name)
{
    static const uint8_t first_eight[] = {
        REGISTER_RAX, REGISTER_RCX, REGISTER_RDX, REGISTER_RBX,
        REGISTER_RSP, REGISTER_RBP, REGISTER_RSI, REGISTER_RDI,
    };
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
        return REGISTER_COUNT;

    unsigned index = whole - ZYDIS_REGISTER_RAX;
    return index < sizeof(first_eight) ? first_eight[index] : index;
}
