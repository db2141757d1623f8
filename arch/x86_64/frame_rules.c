/* The rules of the usual frames. */
#include "arch/x86_64/decoder.h"

/* The last instruction of a PLT's header, after the two words that it passes to the loader. */
#define PUSH_FROM_GOT "ff 35"
#define PUSH_FP "55"
#define SET_FP "48 89 e5"

const struct rule entry_rule = {.kind = RULE_SIMPLE, .base = REGISTER_SP, .offset = WORD_SIZE};

const struct rule frame_pointer_rule = {
    .kind = RULE_SIMPLE,
    .base = REGISTER_FP,
    .inferred = true,
    .offset = 2 * WORD_SIZE,
    .slots = {-2 * WORD_SIZE, SLOT_LOST, SLOT_LOST, SLOT_LOST, SLOT_LOST, SLOT_LOST},
};

/* A jump through the GOT leaves the function. Any other computed jump may be a switch. */
struct rule leaving_jump_rule(struct decoder *decoder, const struct instruction *jump)
{
    const ZydisDecodedOperand *operand = &jump->operands[0];
    struct rule rule = entry_rule;

    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.base != ZYDIS_REGISTER_RIP)
        return (struct rule){0};
    if (decoder_matches(decoder, jump->address - 6, PUSH_FROM_GOT))
        rule.offset += 2 * WORD_SIZE;
    return rule;
}

struct rule prologue_rule(struct decoder *decoder, uint64_t pc)
{
    struct rule rule = entry_rule;

    if (!decoder_matches(decoder, pc - 1, PUSH_FP " " SET_FP))
        return (struct rule){0};
    rule.offset += WORD_SIZE;
    rule.slots[PRESERVED_FP] = -rule.offset;
    return rule;
}
