#include "arch/hotspot.h"

#include "arch/x86_64/decoder.h"

enum {
    SENDER_SP = REGISTER_R13, /* the caller's stack pointer, on the way into the interpreter */
    SLOT_SENDER_SP = -WORD_SIZE,

    EXIT_INSTRUCTIONS = 12,
    FRAME_INSTRUCTIONS = 12, /* a prologue or an epilogue is noticed within so many */
    SPILL_INSTRUCTIONS = 96, /* a barrier's slow path restores every live register */
    MAX_ENTRY_SIZE = 4096,
};

/* The interpreter takes the return address, makes room for locals, and builds the frame. */
#define TAKE_RETURN_ADDRESS "58 4c 8d 74 cc f8"
#define BUILD_FRAME "50 55 48 8b ec 41 55"
enum {
    AFTER_PUSH_RETURN = 1,
    AFTER_SET_FP = 5,
};

#define VALUE(base, offset)                                                                        \
    {                                                                                              \
        base, false, offset                                                                        \
    }
#define LOADED(base, offset)                                                                       \
    {                                                                                              \
        base, true, offset                                                                         \
    }
#define SAME_FP VALUE(REGISTER_FP, 0)

const struct hotspot_way hotspot_interpreted_way = {
    LOADED(REGISTER_FP, WORD_SIZE), LOADED(REGISTER_FP, SLOT_SENDER_SP), LOADED(REGISTER_FP, 0)};

const struct hotspot_way hotspot_linked_way = {
    LOADED(REGISTER_FP, WORD_SIZE), VALUE(REGISTER_FP, 2 * WORD_SIZE), LOADED(REGISTER_FP, 0)};

/* They move the return address to make room for the arguments, or call the VM to patch a call. */
const struct hotspot_way hotspot_adapter_ways[HOTSPOT_ADAPTER_WAY_COUNT] = {
    {LOADED(REGISTER_SP, 0), VALUE(REGISTER_SP, WORD_SIZE), SAME_FP},
    {LOADED(REGISTER_SP, 0), VALUE(SENDER_SP, 0), SAME_FP},
    {VALUE(REGISTER_RAX, 0), VALUE(SENDER_SP, 0), SAME_FP},
    {VALUE(REGISTER_RAX, 0), VALUE(REGISTER_SP, 0), SAME_FP},
    {LOADED(SENDER_SP, 0), VALUE(SENDER_SP, WORD_SIZE), SAME_FP},
    {LOADED(REGISTER_R11, 0), VALUE(REGISTER_R11, WORD_SIZE), SAME_FP},
};

const struct rule hotspot_call_stub_rule = {
    .kind = RULE_SIMPLE,
    .base = REGISTER_FP,
    .offset = 2 * WORD_SIZE,
    .slots = {-2 * WORD_SIZE, -9 * WORD_SIZE, -10 * WORD_SIZE, -11 * WORD_SIZE, -12 * WORD_SIZE,
              -13 * WORD_SIZE},
};

struct hotspot_way hotspot_sized_way(int32_t size)
{
    struct hotspot_way way = {LOADED(REGISTER_SP, size - WORD_SIZE), VALUE(REGISTER_SP, size),
                              LOADED(REGISTER_SP, size - 2 * WORD_SIZE)};

    if (size == WORD_SIZE)
        way.fp = (struct hotspot_value)SAME_FP;
    return way;
}

void hotspot_entry_examine(struct machine_code *code, struct hotspot_entry *entry)
{
    struct decoder decoder;
    uint64_t taken = 0;

    decoder_init(&decoder, code);
    for (uint64_t at = entry->start; at < entry->end && at - entry->start < MAX_ENTRY_SIZE; at++) {
        if (decoder_matches(&decoder, at, TAKE_RETURN_ADDRESS))
            taken = at + 1;
        if (taken && decoder_matches(&decoder, at, BUILD_FRAME)) {
            entry->taken = taken;
            entry->put_back = at + AFTER_PUSH_RETURN;
            return;
        }
    }
}

bool hotspot_entry_way(const struct hotspot_entry *entry, uint64_t pc, uint64_t depth,
                       struct hotspot_way *way)
{
    uint64_t building = entry->put_back - AFTER_PUSH_RETURN;

    *way = (struct hotspot_way){LOADED(REGISTER_SP, 0), VALUE(SENDER_SP, 0), SAME_FP};
    if (!entry->taken || pc < entry->taken || pc == entry->put_back)
        return true;
    if (pc < entry->put_back)
        way->pc = (struct hotspot_value)VALUE(REGISTER_RAX, 0);
    else if (pc <= building + AFTER_SET_FP)
        *way = (struct hotspot_way){LOADED(REGISTER_SP, WORD_SIZE), VALUE(SENDER_SP, 0),
                                    LOADED(REGISTER_SP, 0)};
    else
        *way = hotspot_interpreted_way;
    return pc <= building + AFTER_SET_FP || depth < HOTSPOT_FIXED_FRAME_SIZE;
}

/* REGISTER_COUNT for another kind of operand. */
static unsigned register_of(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_holding(operand->reg.value)
                                                        : REGISTER_COUNT;
}

/* After `leave` it pops the return address, takes the caller's stack pointer, and jumps. */
bool hotspot_exit_way(struct machine_code *code, uint64_t pc, struct hotspot_way *way)
{
    struct instruction instruction = {.next = pc};
    unsigned popped = REGISTER_COUNT, sp = REGISTER_SP;
    struct decoder decoder;

    decoder_init(&decoder, code);
    for (int i = 0;
         i < EXIT_INSTRUCTIONS && decoder_decode(&decoder, instruction.next, &instruction); i++) {
        ZydisMnemonic mnemonic = instruction.decoded.mnemonic;
        unsigned first = register_of(&instruction.operands[0]);

        if (mnemonic == ZYDIS_MNEMONIC_JMP && first < REGISTER_COUNT && sp < REGISTER_COUNT) {
            *way = (struct hotspot_way){VALUE(first, 0), VALUE(sp, 0), SAME_FP};
            if (popped == first)
                way->pc = (struct hotspot_value)LOADED(REGISTER_SP, 0);
            return true;
        }
        if (mnemonic == ZYDIS_MNEMONIC_LEAVE ||
            (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH))
            return false;
        if (mnemonic == ZYDIS_MNEMONIC_POP)
            popped = first;
        if (mnemonic == ZYDIS_MNEMONIC_MOV && first == REGISTER_SP)
            sp = register_of(&instruction.operands[1]);
    }
    return false;
}

/* By how much the instruction raises the stack pointer. */
static int64_t stack_change(const struct instruction *instruction)
{
    const ZydisDecodedOperand *second = &instruction->operands[1];
    bool is_adjustment = register_of(&instruction->operands[0]) == REGISTER_SP &&
                         second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        return -WORD_SIZE;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
        return WORD_SIZE;
    case ZYDIS_MNEMONIC_ADD:
        return is_adjustment ? (int32_t)second->imm.value.s : 0;
    case ZYDIS_MNEMONIC_SUB:
        return is_adjustment ? -(int64_t)(int32_t)second->imm.value.s : 0;
    default:
        return 0;
    }
}

static bool saves_fp(const struct instruction *instruction, int32_t size)
{
    const ZydisDecodedOperand *first = &instruction->operands[0];

    return instruction->decoded.mnemonic == ZYDIS_MNEMONIC_MOV &&
           first->type == ZYDIS_OPERAND_TYPE_MEMORY && first->mem.base == ZYDIS_REGISTER_RSP &&
           first->mem.disp.value == size - 2 * WORD_SIZE &&
           register_of(&instruction->operands[1]) == REGISTER_FP;
}

/* Looks ahead to where the frame is known to be whole or gone, and counts back from there. */
struct hotspot_way hotspot_compiled_way(struct machine_code *code, struct range method, uint64_t pc,
                                        int32_t size, bool thorough)
{
    struct instruction instruction = {.next = pc};
    int budget = thorough ? SPILL_INSTRUCTIONS : FRAME_INSTRUCTIONS;
    int64_t rise = 0, last_size = size;
    bool is_fp_unsaved = false;
    struct decoder decoder;

    decoder_init(&decoder, code);
    for (int i = 0; i < budget && decoder_decode(&decoder, instruction.next, &instruction); i++) {
        int64_t change = stack_change(&instruction);

        if (instruction.decoded.mnemonic == ZYDIS_MNEMONIC_LEAVE && !rise)
            break;
        if (instruction.flow == FLOW_RETURN ||
            (instruction.flow == FLOW_JUMP &&
             instruction.target - method.start >= method.end - method.start))
            last_size = WORD_SIZE;
        if (instruction.flow >= FLOW_JUMP)
            break;
        if (change)
            budget = SPILL_INSTRUCTIONS;
        is_fp_unsaved |= saves_fp(&instruction, size);
        rise += change;
    }

    int64_t present = last_size + rise;
    struct hotspot_way way =
        hotspot_sized_way(present >= WORD_SIZE && present <= INT32_MAX ? present : WORD_SIZE);

    if (is_fp_unsaved)
        way.fp = (struct hotspot_value)SAME_FP;
    return way;
}
