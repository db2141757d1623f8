/*
 * BEAM's JIT keeps the Erlang stack pointer in a register that C preserves. A function pushes its
 * link register there, but a shared fragment may keep it, or push it on the thread's stack.
 */
#include <sys/syscall.h>

#include "arch/arm64/decoder.h"
#include "arch/runtimes.h"

enum {
    LOOK_AHEAD_INSTRUCTIONS = 96,
    SPIN_LOOP_INSTRUCTIONS = 13,
    TAIL_CALL_INSTRUCTIONS = 4,
    TRAMPOLINE_INSTRUCTIONS = 600,
    REGISTER_CODE_INDEX = 24,
    REGISTER_BIF = 7,
};

#define WORD_YIELD 0xd503203fU
#define SET_SCHED_YIELD (0xd2800008U | SYS_sched_yield << 5)
#define DISPATCH_MASK 0xfffffc00U
#define DISPATCH (0xf8607800U | REGISTER_CODE_INDEX << 16) /* ldr from a table of versions */

static uint64_t literal_of(struct decoder *decoder, const struct instruction *load)
{
    uint64_t address = relative_address(load->word, load->address);

    return decoder_word(decoder, address) |
           (uint64_t)decoder_word(decoder, address + INSTRUCTION_SIZE) << 32;
}

/* Where a jump goes; also one to a far fragment, through a literal. 0 if it is computed. */
static uint64_t destination_at(struct decoder *decoder, const struct instruction *jump)
{
    struct instruction load;

    if (jump->target || !decoder_decode(decoder, jump->address - INSTRUCTION_SIZE, &load) ||
        !loads_literal(load.word) || destination_of(load.word) != source_of(jump->word))
        return jump->target;
    return literal_of(decoder, &load);
}

struct look_ahead {
    struct beam_site site;
    int64_t sp; /* from the Erlang stack pointer at the site */
    bool has_called;
};

static void mark_unset(struct look_ahead *look, int64_t offset, int64_t size)
{
    for (int64_t word = 0; word < BEAM_UNSET_WORDS && !look->has_called; word++) {
        if (word * WORD_SIZE >= look->sp + offset && word * WORD_SIZE < look->sp + offset + size)
            look->site.unset_words |= UINT64_C(1) << word;
    }
}

/* The link register is used here, so it holds the return address unless a call comes first. */
static bool use_link(struct look_ahead *look)
{
    look->site.link = look->has_called ? BEAM_LINK_NONE : BEAM_LINK_IN_REGISTER;
    return false;
}

/* Each returns false once there is no more to learn. */
static bool pass_access(struct look_ahead *look, const struct access *access)
{
    int64_t offset;

    if (access_moves(access, REGISTER_LR, &offset) && !access->is_load)
        return access->base == BEAM_REGISTER_PROCESS || use_link(look);
    if (access_moves(access, REGISTER_LR, &offset)) {
        look->site.link = access->base == REGISTER_SP ? BEAM_LINK_IN_FRAME : BEAM_LINK_NONE;
        return false;
    }
    if (access->is_load && access_moves(access, BEAM_REGISTER_STACK, &offset) && !look->has_called)
        look->site.keeper = BEAM_KEPT_IN_PROCESS;
    if (access->base == BEAM_REGISTER_STACK && !access->is_load)
        mark_unset(look, access->offset, (int64_t)access->count * access->size);
    if (access->base == BEAM_REGISTER_STACK)
        look->sp += access->base_change;
    return true;
}

static bool loads_link(uint32_t word)
{
    struct access access;
    int64_t offset;

    return access_of(word, &access) && access.is_load &&
           access_moves(&access, REGISTER_LR, &offset);
}

/* A jump through a table stays in its function, where the link register is stale. */
static bool pass_computed_jump(struct look_ahead *look, struct decoder *decoder, uint64_t address)
{
    for (int i = 1; i <= TAIL_CALL_INSTRUCTIONS; i++) {
        if (loads_link(decoder_word(decoder, address - i * INSTRUCTION_SIZE)))
            return use_link(look);
    }
    return false;
}

static bool pass(struct look_ahead *look, struct decoder *decoder, struct instruction *instruction)
{
    uint32_t word = instruction->word;
    struct access access;
    int64_t change;

    if (access_of(word, &access))
        return pass_access(look, &access);
    if (adds_constant(word, &change) && destination_of(word) == BEAM_REGISTER_STACK) {
        mark_unset(look, 0, change);
        look->sp += change;
    }
    look->has_called |= instruction->flow == FLOW_CALL;
    if (instruction->flow == FLOW_RETURN)
        return use_link(look);
    if (instruction->flow == FLOW_JUMP)
        return (instruction->next = destination_at(decoder, instruction)) ||
               pass_computed_jump(look, decoder, instruction->address);
    return instruction->flow != FLOW_TRAP;
}

struct beam_site beam_site_examine(struct machine_code *code, uint64_t pc)
{
    struct look_ahead look = {.site.keeper = BEAM_KEPT_IN_REGISTER};
    struct instruction instruction = {.next = pc};
    struct decoder decoder;

    decoder_init(&decoder, code);
    look.site.may_follow_call = follows_call(&decoder, pc);
    for (int i = 0; i < LOOK_AHEAD_INSTRUCTIONS &&
                    decoder_decode(&decoder, instruction.next, &instruction) &&
                    pass(&look, &decoder, &instruction);)
        i++;
    return look.site;
}

/* What a register holds. */
struct holding {
    uint64_t constant;
    bool is_dispatched; /* a version of the function whose table is `constant`, if that is known */
};

static void follow_values(struct holding *registers, struct decoder *decoder,
                          const struct instruction *instruction)
{
    uint32_t word = instruction->word;
    struct holding result = {registers[destination_of(word)].constant, false};
    uint64_t written = written_registers(word);

    if (loads_literal(word))
        result.constant = literal_of(decoder, instruction);
    else if ((word & DISPATCH_MASK) == DISPATCH)
        result = (struct holding){registers[source_of(word)].constant, true};
    else if (!moves_constant(word, &result.constant))
        result.constant = 0;
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (written >> number & 1)
            registers[number] = number == destination_of(word) ? result : (struct holding){0};
    }
}

/* False for a jump through a table, which stays in its function. */
static bool describe(const struct holding *registers, const struct instruction *instruction,
                     struct beam_transfer *transfer)
{
    struct holding through = registers[source_of(instruction->word)];

    *transfer =
        (struct beam_transfer){instruction->next, BEAM_TO_ADDRESS, instruction->flow != FLOW_CALL,
                               instruction->target, registers[REGISTER_BIF].constant};
    if (instruction->target)
        return true;
    if (through.is_dispatched) {
        transfer->kind = through.constant ? BEAM_TO_EXPORT : BEAM_TO_UNKNOWN;
        transfer->target = through.constant;
    }
    return through.is_dispatched || !transfer->is_jump;
}

/* A fun is not followed from register to register, so a call of one may lead anywhere. */
void beam_list_transfers(struct machine_code *code, uint64_t entry, uint64_t end,
                         beam_transfer_list *transfers)
{
    struct holding registers[REGISTER_COUNT] = {0};
    struct instruction instruction = {.next = entry + BEAM_BREAKPOINT_SIZE};
    struct beam_transfer transfer;
    struct decoder decoder;

    decoder_init(&decoder, code);
    while (instruction.next < end && decoder_decode(&decoder, instruction.next, &instruction)) {
        bool stays =
            instruction.flow != FLOW_CALL && instruction.target > entry && instruction.target < end;

        if (instruction.flow == FLOW_NEXT)
            follow_values(registers, &decoder, &instruction);
        else if (instruction.flow <= FLOW_JUMP && !stays &&
                 describe(registers, &instruction, &transfer))
            vector_push(transfers, transfer);
        if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH)
            memset(registers, 0, sizeof(registers));
    }
}

uint64_t beam_follow_trampoline(struct machine_code *code, uint64_t address)
{
    struct instruction instruction = {.next = address};
    struct decoder decoder;

    decoder_init(&decoder, code);
    for (int i = 0;
         i < TRAMPOLINE_INSTRUCTIONS && decoder_decode(&decoder, instruction.next, &instruction);
         i++) {
        if (instruction.flow != FLOW_NEXT)
            return instruction.flow == FLOW_JUMP ? destination_at(&decoder, &instruction) : 0;
    }
    return 0;
}

static bool leads_to_yield(struct decoder *decoder, uint64_t pc, int steps)
{
    struct instruction next;

    if (!steps || !decoder_decode(decoder, pc, &next))
        return false;
    if (next.word == WORD_YIELD)
        return true;
    if ((next.flow == FLOW_NEXT || next.flow == FLOW_BRANCH) &&
        leads_to_yield(decoder, next.next, steps - 1))
        return true;
    return next.flow != FLOW_CALL && next.target && leads_to_yield(decoder, next.target, steps - 1);
}

bool is_in_spin_loop(struct machine_code *code, uint64_t pc)
{
    struct decoder decoder;

    decoder_init(&decoder, code);
    return decoder_word(&decoder, pc - 2 * INSTRUCTION_SIZE) == SET_SCHED_YIELD ||
           leads_to_yield(&decoder, pc, SPIN_LOOP_INSTRUCTIONS);
}
