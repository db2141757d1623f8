#include "arch/x86_64/patch/entry_block.h"

#include <sys/param.h>

#include "arch/x86_64/decoder.h"
#include "arch/x86_64/patch/step.h"

enum {
    STATUS_FLAGS = ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF |
                   ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF,
    MAX_DEPTH = 1 << 20,
};

/* Shifts and string comparisons are left out: with a count of 0 they write no flag. */
static bool writes_every_flag(const ZydisDecodedInstruction *parts)
{
    switch (parts->mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_XOR:
        return true;
    default:
        return false;
    }
}

static bool is_stack_pointer(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) ==
               ZYDIS_REGISTER_RSP;
}

/* False if the return address can no longer be found from the stack pointer. */
static bool follow_depth(const struct step *step, int64_t *depth)
{
    const ZydisDecodedInstruction *parts = &step->bare.parts;
    const ZydisDecodedOperand *source = &step->operands[1];
    bool moves = false;

    for (int i = 0; i < parts->operand_count; i++)
        moves |= is_stack_pointer(&step->operands[i]) &&
                 (step->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
    if (!moves)
        return true;
    if (parts->operand_width != 64)
        return false;
    if (parts->meta.category == ZYDIS_CATEGORY_PUSH)
        *depth += sizeof(uint64_t);
    else if (parts->meta.category == ZYDIS_CATEGORY_POP && !is_stack_pointer(step->operands))
        *depth -= sizeof(uint64_t);
    else if (parts->mnemonic == ZYDIS_MNEMONIC_SUB && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        *depth += source->imm.value.s;
    else if (parts->mnemonic == ZYDIS_MNEMONIC_ADD && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        *depth -= source->imm.value.s;
    else
        return false;
    return *depth >= 0 && *depth <= MAX_DEPTH;
}

static bool is_register(const ZydisDecodedOperand *operand, unsigned number)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           register_holding(operand->reg.value) == number;
}

static bool holds_argument(const ZydisDecodedOperand *operand, const struct site_request *request,
                           int64_t depth)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RSP)
        return operand->mem.disp.value > depth;
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return !request->may_store || operand->mem.base == ZYDIS_REGISTER_RBP;
    for (unsigned i = 0; i < request->kept_arguments; i++) {
        if (is_register(operand, argument_registers[i]))
            return true;
    }
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           (unsigned)(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
                                                       operand->reg.value) -
                      ZYDIS_REGISTER_ZMM0) < request->kept_floats;
}

/* Notes a push. False if after this the call could not be taken back and made again. */
static bool follow_saves(const struct step *step, const struct site_request *request, int64_t depth,
                         uint32_t *saved_at)
{
    bool is_push = step->bare.parts.meta.category == ZYDIS_CATEGORY_PUSH;

    for (const ZydisDecodedOperand *operand = step->operands;
         operand < step->operands + step->bare.parts.operand_count; operand++) {
        bool is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;

        for (unsigned i = 0; i < PRESERVED_COUNT; i++) {
            if (!is_register(operand, preserved_registers[i]) || saved_at[i])
                continue;
            if (is_written)
                return false;
            saved_at[i] = is_push ? depth : 0;
        }
        if (is_written && holds_argument(operand, request, depth))
            return false;
    }
    return step->bare.parts.meta.category != ZYDIS_CATEGORY_POP;
}

/* Settles `flags_dead` for the sites from `*undecided` on, if this instruction tells. */
static void follow_flags(struct entry_block *block, const ZydisDecodedInstruction *parts,
                         size_t *undecided)
{
    bool reads = parts->cpu_flags && (parts->cpu_flags->tested & STATUS_FLAGS);

    for (; *undecided < block->count && (reads || writes_every_flag(parts)); ++*undecided)
        block->sites[*undecided].displaced.flags_dead = !reads;
}

/* To the function's end or the next one's start. */
static uint64_t block_limit(const struct program_text *text, const struct site_request *request)
{
    size_t next = count_up_to(&text->bodies, request->start);
    uint64_t limit = MIN(request->end, request->start + MAX_BLOCK_SIZE);

    return next < text->bodies.count ? MIN(limit, text->bodies.items[next].start) : limit;
}

void entry_block_read(struct entry_block *block, const struct references *references,
                      const struct site_request *request, bool is_last_resort)
{
    struct assurances assured = {false, request->floats_never_trap && is_last_resort};
    bool keeps_arguments = request->kept_arguments || request->is_tabled;
    struct cursor code = program_text_at(references->text, request->start);
    uint64_t limit = block_limit(references->text, request), address = request->start;
    uint64_t entered = references_next(references, address + 1, limit);
    bool after_fault = false, knows_depth = true, is_intact = true;
    uint32_t saved_at[PRESERVED_COUNT] = {0};
    size_t undecided = 0;
    int64_t depth = 0;
    struct step step;

    block->first_transfer = block->count = block->usable = 0;
    block->is_cut_short = false;
    for (int i = 0; i < MAX_BLOCK_INSTRUCTIONS; i++, address = instruction_end(&step.bare)) {
        struct site *site = &block->sites[block->count];
        struct cursor bytes = code;

        if (!step_decode(&code, address, &step) || instruction_end(&step.bare) > limit)
            return;
        block->is_cut_short = instruction_end(&step.bare) > entered;
        *site = (struct site){address, depth, after_fault, .has_no_caller = request->is_haskell};

        memcpy(site->saved_at, saved_at, sizeof(saved_at));

        bool may_fault = !request->is_haskell && can_fault(&step, assured);
        if (knows_depth && !block->is_cut_short && !may_fault &&
            plan_move(&step.bare, &site->displaced) &&
            !(keeps_arguments && site->displaced.move >= MOVE_CALL)) {
            cursor_copy(&bytes, site->displaced.bytes, MIN(bytes.left, MAX_INSTRUCTION_SIZE));
            block->count++;
            block->usable += is_intact;
        }
        if (transfers_control(&step.bare.parts)) {
            if (step.bare.parts.meta.category != ZYDIS_CATEGORY_COND_BR)
                block->first_transfer = instruction_destination(&step.bare);
            return;
        }
        follow_flags(block, &step.bare.parts, &undecided);
        after_fault |= may_fault;
        knows_depth = knows_depth && follow_depth(&step, &depth);
        is_intact =
            is_intact && (!keeps_arguments || follow_saves(&step, request, depth, saved_at));
        assured.has_frame_pointer |= sets_frame_pointer(&step);
    }
}

bool resolver_list_choices(struct cursor code, uint64_t address, address_list *choices)
{
    struct bare_instruction instruction;

    for (; instruction_decode(&code, address, &instruction);
         address = instruction_end(&instruction)) {
        const ZydisDecodedInstruction *parts = &instruction.parts;

        if (parts->mnemonic == ZYDIS_MNEMONIC_CALL)
            return false;
        if (parts->mnemonic == ZYDIS_MNEMONIC_LEA && instruction_is_rip_relative(&instruction))
            vector_push(choices, instruction_rip_operand(&instruction));
        else if (parts->mnemonic == ZYDIS_MNEMONIC_MOV && parts->raw.imm[0].size >= 32)
            vector_push(choices, parts->raw.imm[0].value.u);
    }
    return !code.left;
}
