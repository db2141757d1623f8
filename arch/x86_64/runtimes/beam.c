#include "arch/runtimes.h"
#include "arch/x86_64/decoder.h"

enum {
    LOOK_AHEAD_INSTRUCTIONS = 64,
    SPIN_LOOP_INSTRUCTIONS = 13,
};

#define SCHED_YIELD "b8 18 00 00 00 0f 05"

struct look_ahead {
    struct beam_site site;
    int64_t sp; /* from the Erlang stack pointer at the site */
    bool has_switched_stacks;
};

static void mark_unset(struct look_ahead *look, int64_t offset, int64_t size)
{
    for (int64_t word = 0; word < BEAM_UNSET_WORDS; word++) {
        if (word * WORD_SIZE >= look->sp + offset && word * WORD_SIZE < look->sp + offset + size)
            look->site.unset_words |= UINT64_C(1) << word;
    }
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

static bool is_based_on(const ZydisDecodedOperand *operand, ZydisRegister name)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == name &&
           operand->mem.index == ZYDIS_REGISTER_NONE;
}

/* False if there is no telling what the stack pointer becomes. */
static bool pass_stack_change(struct look_ahead *look, ZydisMnemonic mnemonic,
                              const ZydisDecodedOperand *source)
{
    enum beam_keeper keeper = is_register(source, ZYDIS_REGISTER_RBP)   ? BEAM_KEPT_IN_REGISTER
                              : is_based_on(source, ZYDIS_REGISTER_R13) ? BEAM_KEPT_IN_PROCESS
                                                                        : BEAM_KEPT_NOWHERE;

    if (mnemonic == ZYDIS_MNEMONIC_MOV && keeper) {
        look->site.keeper = look->site.keeper ?: keeper;
        look->has_switched_stacks = false;
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA && is_based_on(source, ZYDIS_REGISTER_RBX)) {
        look->has_switched_stacks = true;
    } else if (mnemonic == ZYDIS_MNEMONIC_ADD && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        mark_unset(look, 0, source->imm.value.s);
        look->sp += source->imm.value.s;
    } else if (mnemonic == ZYDIS_MNEMONIC_SUB && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        look->sp -= source->imm.value.s;
    } else {
        return false;
    }
    return true;
}

/* Stops at a call on the Erlang stack, since all words are set by then and it may not return. */
static bool pass(struct look_ahead *look, const struct instruction *instruction)
{
    const ZydisDecodedOperand *first = &instruction->operands[0];
    ZydisInstructionCategory category = instruction->decoded.meta.category;

    if (instruction->flow == FLOW_CALL)
        return look->has_switched_stacks;
    if (instruction->flow != FLOW_NEXT)
        return instruction->target != 0;
    if (category == ZYDIS_CATEGORY_PUSH || category == ZYDIS_CATEGORY_POP ||
        instruction->decoded.mnemonic == ZYDIS_MNEMONIC_LEAVE)
        return false;
    if (!instruction->decoded.operand_count || !(first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
        return true;
    if (is_register(first, ZYDIS_REGISTER_RSP))
        return pass_stack_change(look, instruction->decoded.mnemonic, first + 1);
    if (is_based_on(first, ZYDIS_REGISTER_RSP))
        mark_unset(look, first->mem.disp.value, first->size / 8);
    return true;
}

struct beam_site beam_site_examine(struct machine_code *code, uint64_t pc)
{
    struct look_ahead look = {0};
    struct instruction instruction;
    struct decoder decoder;

    decoder_init(&decoder, code);
    look.site.may_follow_call = follows_call(&decoder, pc);
    for (int i = 0; i < LOOK_AHEAD_INSTRUCTIONS && decoder_decode(&decoder, pc, &instruction) &&
                    pass(&look, &instruction);
         i++)
        pc = instruction.flow == FLOW_JUMP ? instruction.target : instruction.next;
    return look.site;
}

static bool leads_to_pause(struct decoder *decoder, uint64_t pc, int steps)
{
    struct instruction next;

    if (!steps || !decoder_decode(decoder, pc, &next))
        return false;
    if (next.decoded.mnemonic == ZYDIS_MNEMONIC_PAUSE)
        return true;
    if ((next.flow == FLOW_NEXT || next.flow == FLOW_BRANCH) &&
        leads_to_pause(decoder, next.next, steps - 1))
        return true;
    return next.flow != FLOW_CALL && next.target && leads_to_pause(decoder, next.target, steps - 1);
}

bool is_in_spin_loop(struct machine_code *code, uint64_t pc)
{
    struct decoder decoder;

    decoder_init(&decoder, code);
    return decoder_matches(&decoder, pc - 7, SCHED_YIELD) ||
           leads_to_pause(&decoder, pc, SPIN_LOOP_INSTRUCTIONS);
}
