/* The rules of the usual frames. */
#include "arch/arm64/decoder.h"

#define PLT_HEADER_PUSH 0xa9bf7bf0U /* stp x16, x30, [sp, #-16]! */
#define AUTHENTICATE_X17 0xd503219fU

const struct rule entry_rule = {
    .kind = RULE_SIMPLE, .base = REGISTER_SP, .return_register = REGISTER_LR, .holds_return = true};

const struct rule frame_pointer_rule = {
    .kind = RULE_SIMPLE,
    .base = REGISTER_FP,
    .inferred = true,
    .loses_sp = true,
    .offset = 2 * WORD_SIZE,
    .slots = {-2 * WORD_SIZE, SLOT_LOST, SLOT_LOST, SLOT_LOST, SLOT_LOST, SLOT_LOST, SLOT_LOST,
              SLOT_LOST, SLOT_LOST, SLOT_LOST, SLOT_LOST},
};

/* A PLT or a linker's veneer forms an address in x16. Any other computed jump may be a switch. */
struct rule leaving_jump_rule(struct decoder *decoder, const struct instruction *jump)
{
    uint32_t before = decoder_word(decoder, jump->address - INSTRUCTION_SIZE);
    struct rule rule = entry_rule;
    int64_t constant;

    if (before != AUTHENTICATE_X17 &&
        !(adds_constant(before, &constant) && destination_of(before) == REGISTER_X16))
        return (struct rule){0};
    if (decoder_word(decoder, jump->address - 4 * INSTRUCTION_SIZE) == PLT_HEADER_PUSH)
        rule.offset = 2 * WORD_SIZE;
    return rule;
}

struct rule prologue_rule(struct decoder *decoder, uint64_t pc)
{
    struct rule rule = entry_rule;
    struct access push;

    if (decoder_word(decoder, pc) != WORD_SET_FP ||
        !access_of(decoder_word(decoder, pc - INSTRUCTION_SIZE), &push) || push.is_load ||
        push.count != 2 || push.registers[0] != REGISTER_FP || push.registers[1] != REGISTER_LR ||
        push.base_change >= 0)
        return (struct rule){0};
    rule.offset = -push.base_change;
    return rule;
}
