#include "arch/x86_64/decoder.h"

#include <stdlib.h>

enum {
    LOOK_BEHIND = 64,
    LOOK_AHEAD = 64,
};

void decoder_init(struct decoder *decoder, struct machine_code *code)
{
    decoder->code = code;
    decoder->window_start = decoder->window_size = 0;
    ZydisDecoderInit(&decoder->zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

static bool load_window(struct decoder *decoder, uint64_t start, uint64_t wanted)
{
    decoder->window_start = start;
    decoder->window_size =
        decoder->code->read(decoder->code, start, decoder->window, sizeof(decoder->window));
    return wanted - start < decoder->window_size;
}

/* How many bytes there are at `address`: at least LOOK_AHEAD, unless the code ends sooner. */
static size_t bytes_at(struct decoder *decoder, uint64_t address, const uint8_t **bytes)
{
    uint64_t offset = address - decoder->window_start;
    bool is_full = decoder->window_size == sizeof(decoder->window);

    if (offset >= decoder->window_size - (is_full ? LOOK_AHEAD : 0) &&
        !load_window(decoder, address - LOOK_BEHIND, address) &&
        !load_window(decoder, address, address))
        return 0;
    offset = address - decoder->window_start;
    *bytes = decoder->window + offset;
    return decoder->window_size - offset;
}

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
    size_t size = bytes_at(decoder, address, &bytes);
    ZydisDecodedInstruction *decoded = &instruction->decoded;

    if (!size || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder->zydis, bytes, size, decoded,
                                                      instruction->operands)))
        return false;
    instruction->address = address;
    instruction->next = address + decoded->length;
    instruction->flow = flow_of(decoded);
    instruction->target =
        decoded->raw.imm[0].is_relative ? instruction->next + decoded->raw.imm[0].value.u : 0;
    return true;
}

bool decoder_matches(struct decoder *decoder, uint64_t address, const char *pattern)
{
    const uint8_t *bytes = NULL;
    size_t size = (strlen(pattern) + 1) / 3;

    if (bytes_at(decoder, address, &bytes) < size || !bytes)
        return false;
    for (size_t i = 0; i < size; i++) {
        if (pattern[3 * i] != '?' && strtoul(pattern + 3 * i, NULL, 16) != bytes[i])
            return false;
    }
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
