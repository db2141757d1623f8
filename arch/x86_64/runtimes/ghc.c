#include "arch/ghc.h"

#include "arch/x86_64/patch/decode.h"

enum {
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    OPCODE_ESCAPE = 0x0f,
    RIP_RELATIVE_MASK = 0xc7,
    RIP_RELATIVE = 0x05,

    TABLE_ALIGNMENT = 8,
    TABLE_SIZE = 16,
    TABLE_TYPE_OFFSET = 8,
    RET_SMALL = 30,
    RET_BIG = 31,
    MAX_FUNCTION_TABLE_SIZE = 40,

    HEAP_LIMIT_OFFSET = 0x358, /* from r13 */
    MAX_CHECK_INSTRUCTIONS = 32,
};

static void add_mention(mention_list *mentions, struct range wanted, uint64_t address,
                        uint64_t target)
{
    if (target >= wanted.start && target < wanted.end)
        vector_push(mentions, (struct mention){address, target});
}

/* Looks at every offset, as tables lie among the instructions. */
void ghc_list_mentions(struct cursor code, uint64_t address, struct range wanted,
                       mention_list *mentions)
{
    for (size_t i = 1; i < code.left; i++) {
        uint8_t before = code.next[i - 1];
        int32_t field;

        if (before == OPCODE_SHORT_JUMP)
            add_mention(mentions, wanted, address + i, address + i + 1 + (int8_t)code.next[i]);
        if (i + sizeof(field) > code.left)
            continue;
        memcpy(&field, code.next + i, sizeof(field));
        add_mention(mentions, wanted, address + i, (uint32_t)field);
        if (before == OPCODE_JUMP || (before & RIP_RELATIVE_MASK) == RIP_RELATIVE ||
            (before >> 4 == 8 && i > 1 && code.next[i - 2] == OPCODE_ESCAPE))
            add_mention(mentions, wanted, address + i, address + i + sizeof(field) + field);
    }
}

/* How far it is to the code after a return point's table, if only padding comes first; or 0. */
static size_t distance_to_return_point(struct cursor code, uint64_t address)
{
    size_t padding = -address % TABLE_ALIGNMENT;

    cursor_take(&code, padding + TABLE_TYPE_OFFSET);

    uint32_t type = cursor_integer(&code, sizeof(type));
    return (type == RET_SMALL || type == RET_BIG) && code.left > sizeof(uint32_t)
               ? padding + TABLE_SIZE
               : 0;
}

static bool only_pads(struct cursor code, uint64_t address)
{
    struct cursor padding = cursor_split(&code, -address % TABLE_ALIGNMENT);
    struct bare_instruction instruction;

    while (instruction_decode(&padding, 0, &instruction)) {
        if (instruction.parts.mnemonic != ZYDIS_MNEMONIC_NOP)
            return false;
    }
    return !padding.left && !code.failed;
}

/* The procedure's last bytes may be the start of the next one's table, which nothing jumps to. */
void ghc_list_stretches(struct cursor code, uint64_t address, range_list *stretches)
{
    uint64_t start = address, end = address + code.left, farthest = 0;
    struct bare_instruction instruction;

    while (instruction_decode(&code, address, &instruction)) {
        uint64_t destination = instruction_destination(&instruction);

        address = instruction_end(&instruction);
        if (destination > farthest && destination < end)
            farthest = destination;
        if (!instruction_never_falls_through(&instruction))
            continue;

        size_t skipped = only_pads(code, address) ? distance_to_return_point(code, address) : 0;
        bool is_last = farthest < address && code.left < MAX_FUNCTION_TABLE_SIZE;
        if (skipped || is_last)
            vector_push(stretches, (struct range){start, address, only_pads(code, address)});
        if (is_last && !skipped)
            return;
        if (skipped) {
            cursor_take(&code, skipped);
            start = address += skipped;
        }
    }
}

static bool compares_with_limit(const struct bare_instruction *instruction)
{
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoder decoder = long_mode_decoder();
    const ZydisDecodedOperand *limit = &operands[1];

    if (instruction->parts.mnemonic != ZYDIS_MNEMONIC_CMP ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &instruction->context,
                                                 &instruction->parts, operands,
                                                 ZYDIS_MAX_OPERAND_COUNT)))
        return false;
    if (limit->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return limit->reg.value == ZYDIS_REGISTER_R15;
    return limit->type == ZYDIS_OPERAND_TYPE_MEMORY && limit->mem.base == ZYDIS_REGISTER_R13 &&
           limit->mem.disp.value == HEAP_LIMIT_OFFSET;
}

uint64_t ghc_skip_checks(struct cursor code, uint64_t address)
{
    uint64_t start = address, body = address;
    struct bare_instruction instruction;
    bool is_check = false;

    for (int i = 0; i < MAX_CHECK_INSTRUCTIONS; i++) {
        struct cursor rest = code;

        if (!cursor_take(&rest, address - start) ||
            !instruction_decode(&rest, address, &instruction))
            break;

        ZydisMnemonic mnemonic = instruction.parts.mnemonic;
        uint64_t destination = instruction_destination(&instruction);
        bool stays = destination > start && destination - start < code.left;

        if (is_check && (mnemonic == ZYDIS_MNEMONIC_JB || mnemonic == ZYDIS_MNEMONIC_JNBE))
            body = address = instruction_end(&instruction);
        else if (stays && (is_check || (mnemonic == ZYDIS_MNEMONIC_JMP && address == body)))
            body = address = destination;
        else if (destination || instruction_never_falls_through(&instruction))
            break;
        else
            address = instruction_end(&instruction);
        is_check = compares_with_limit(&instruction);
    }
    return body;
}
