#include "arch/hotspot.h"

#include "arch/arm64/decoder.h"

enum {
    /* The caller's stack pointer on the way into the interpreter, up to JDK 19 and since. */
    OLD_SENDER_SP = 13,
    SENDER_SP = 19,
    SLOT_SENDER_SP = -WORD_SIZE,

    EXIT_INSTRUCTIONS = 12,
    FRAME_INSTRUCTIONS = 12, /* a prologue or an epilogue is noticed within so many */
    SPILL_INSTRUCTIONS = 96, /* a barrier's slow path restores every live register */
    MAX_ENTRY_SIZE = 4096,
};

#define VALUE(base, offset)                                                                        \
    {                                                                                              \
        base, false, offset                                                                        \
    }
#define LOADED(base, offset)                                                                       \
    {                                                                                              \
        base, true, offset                                                                         \
    }
#define FRAMELESS(sp)                                                                              \
    {                                                                                              \
        VALUE(REGISTER_LR, 0), VALUE(sp, 0), VALUE(REGISTER_FP, 0)                                 \
    }

const struct hotspot_way hotspot_interpreted_way = {
    LOADED(REGISTER_FP, WORD_SIZE), LOADED(REGISTER_FP, SLOT_SENDER_SP), LOADED(REGISTER_FP, 0)};

const struct hotspot_way hotspot_linked_way = {
    LOADED(REGISTER_FP, WORD_SIZE), VALUE(REGISTER_FP, 2 * WORD_SIZE), LOADED(REGISTER_FP, 0)};

/* They make room for the arguments, or call the VM to patch a call. */
const struct hotspot_way hotspot_adapter_ways[HOTSPOT_ADAPTER_WAY_COUNT] = {
    FRAMELESS(REGISTER_SP), FRAMELESS(OLD_SENDER_SP), FRAMELESS(SENDER_SP)};

const struct rule hotspot_call_stub_rule = {
    .kind = RULE_SIMPLE,
    .base = REGISTER_FP,
    .offset = 2 * WORD_SIZE,
    .slots = {-2 * WORD_SIZE, SLOT_LOST, SLOT_LOST, SLOT_LOST, SLOT_LOST, SLOT_LOST, SLOT_LOST,
              SLOT_LOST, SLOT_LOST, SLOT_LOST, SLOT_LOST},
};

struct hotspot_way hotspot_sized_way(int32_t size)
{
    if (size == WORD_SIZE)
        return (struct hotspot_way)FRAMELESS(REGISTER_SP);
    return (struct hotspot_way){LOADED(REGISTER_SP, size - WORD_SIZE), VALUE(REGISTER_SP, size),
                                LOADED(REGISTER_SP, size - 2 * WORD_SIZE)};
}

static bool moves_link(uint32_t word, struct access *access)
{
    return access_of(word, access) && !access->is_vector && access->count == 2 &&
           access->registers[0] == REGISTER_FP && access->registers[1] == REGISTER_LR;
}

/* `taken` is where the frame pointer has been set, and `put_back` where the caller's sp is saved.
 */
void hotspot_entry_examine(struct machine_code *code, struct hotspot_entry *entry)
{
    struct decoder decoder;
    int64_t frame_pointer = 0, constant;
    uint64_t taken = 0;

    decoder_init(&decoder, code);
    for (uint64_t at = entry->start; at < entry->end && at - entry->start < MAX_ENTRY_SIZE;
         at += INSTRUCTION_SIZE) {
        uint32_t word = decoder_word(&decoder, at);
        struct access store;

        if (adds_constant(word, &constant) && destination_of(word) == REGISTER_FP &&
            constant >= HOTSPOT_FIXED_FRAME_SIZE) {
            frame_pointer = constant;
            taken = at + INSTRUCTION_SIZE;
        } else if (taken && access_of(word, &store) && !store.is_load && store.count == 2 &&
                   store.offset + WORD_SIZE == frame_pointer + SLOT_SENDER_SP) {
            entry->taken = taken;
            entry->put_back = at + INSTRUCTION_SIZE;
            entry->sender_sp = store.registers[1];
            return;
        }
    }
}

bool hotspot_entry_way(const struct hotspot_entry *entry, uint64_t pc, uint64_t depth,
                       struct hotspot_way *way)
{
    (void)depth;
    *way = (struct hotspot_way)FRAMELESS(entry->taken ? entry->sender_sp : REGISTER_SP);
    if (entry->taken && pc >= entry->taken) {
        way->pc = hotspot_interpreted_way.pc;
        way->fp = hotspot_interpreted_way.fp;
    }
    return !entry->taken || pc < entry->put_back;
}

/* After it has popped the link, it takes the caller's stack pointer from a register. */
bool hotspot_exit_way(struct machine_code *code, uint64_t pc, struct hotspot_way *way)
{
    struct instruction instruction = {.next = pc};
    unsigned sp = REGISTER_SP;
    struct decoder decoder;
    struct access access;

    decoder_init(&decoder, code);
    for (int i = 0;
         i < EXIT_INSTRUCTIONS && decoder_decode(&decoder, instruction.next, &instruction); i++) {
        if (instruction.flow == FLOW_RETURN) {
            *way = (struct hotspot_way)FRAMELESS(sp);
            return true;
        }
        if (moves_link(instruction.word, &access) ||
            (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH))
            return false;
        if (written_registers(instruction.word) & REGISTER_BIT(REGISTER_SP))
            sp = source_of(instruction.word);
    }
    return false;
}

/* By how much the instruction raises the stack pointer. */
static int64_t stack_change(uint32_t word)
{
    struct access access;
    int64_t change;

    if (access_of(word, &access))
        return access.base == REGISTER_SP ? access.base_change : 0;
    return adds_constant(word, &change) && destination_of(word) == REGISTER_SP &&
                   source_of(word) == REGISTER_SP
               ? change
               : 0;
}

/* Looks ahead to where the frame is known to be whole or gone, and counts back from there. */
struct hotspot_way hotspot_compiled_way(struct machine_code *code, struct range method, uint64_t pc,
                                        int32_t size, bool thorough)
{
    struct instruction instruction = {.next = pc};
    int budget = thorough ? SPILL_INSTRUCTIONS : FRAME_INSTRUCTIONS;
    struct hotspot_way held = FRAMELESS(REGISTER_SP);
    int64_t rise = 0;
    struct decoder decoder;
    struct access access;

    decoder_init(&decoder, code);
    for (int i = 0; i < budget && decoder_decode(&decoder, instruction.next, &instruction); i++) {
        if (moves_link(instruction.word, &access)) {
            int32_t present = (int32_t)(rise + access.offset + 2 * WORD_SIZE);

            held.sp.offset = present;
            return access.is_load ? hotspot_sized_way(present) : held;
        }
        if (instruction.flow == FLOW_RETURN ||
            (instruction.flow == FLOW_JUMP && !range_holds(method, instruction.target) &&
             instruction.target)) {
            held.sp.offset = (int32_t)rise;
            return held;
        }
        if (instruction.flow >= FLOW_JUMP)
            break;
        if (stack_change(instruction.word))
            budget = SPILL_INSTRUCTIONS;
        rise += stack_change(instruction.word);
    }
    return hotspot_sized_way(size + rise > WORD_SIZE ? (int32_t)(size + rise) : WORD_SIZE);
}
