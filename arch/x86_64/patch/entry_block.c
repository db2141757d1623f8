#include "arch/x86_64/patch/entry_block.h"

#include <sys/param.h>

#include "arch/x86_64/decoder.h"
#include "arch/x86_64/patch/decode.h"

enum {
    STATUS_FLAGS = ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF |
                   ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF,
    MAX_REACH = 1 << 30, /* leaves the rest of a 32-bit displacement for placing the stub */
    MAX_DEPTH = 1 << 20,
};

struct step {
    struct bare_instruction bare;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool step_decode(struct cursor *code, uint64_t address, struct step *step)
{
    ZydisDecoder decoder = long_mode_decoder();

    return instruction_decode(code, address, &step->bare) &&
           ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &step->bare.context, &step->bare.parts,
                                                   step->operands, ZYDIS_MAX_OPERAND_COUNT));
}

static bool transfers_control(const ZydisDecodedInstruction *parts)
{
    switch (parts->meta.category) {
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_SYSRET:
    case ZYDIS_CATEGORY_SYSTEM:
        return true;
    default:
        return parts->mnemonic == ZYDIS_MNEMONIC_UD0 || parts->mnemonic == ZYDIS_MNEMONIC_UD1 ||
               parts->mnemonic == ZYDIS_MNEMONIC_UD2;
    }
}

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

/* The stack, thread-local variables and the program's own variables are always there. */
static bool access_can_fault(const ZydisDecodedOperand *operand)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
        return false;
    if (operand->mem.index != ZYDIS_REGISTER_NONE)
        return true;
    if (operand->mem.base == ZYDIS_REGISTER_RSP)
        return false;
    if (operand->mem.base == ZYDIS_REGISTER_RIP)
        return operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    return operand->mem.base != ZYDIS_REGISTER_NONE || operand->mem.segment != ZYDIS_REGISTER_FS;
}

/* Arithmetic on floats can trap, and programs try newer instructions to see whether they exist. */
static bool can_fault(const struct step *step)
{
    const ZydisDecodedInstruction *parts = &step->bare.parts;

    if (parts->mnemonic == ZYDIS_MNEMONIC_NOP || parts->mnemonic == ZYDIS_MNEMONIC_ENDBR64)
        return false;
    for (int i = 0; i < parts->operand_count; i++) {
        if (access_can_fault(&step->operands[i]))
            return true;
    }
    switch (parts->meta.isa_ext) {
    case ZYDIS_ISA_EXT_BASE:
    case ZYDIS_ISA_EXT_LONGMODE:
        return parts->mnemonic == ZYDIS_MNEMONIC_DIV || parts->mnemonic == ZYDIS_MNEMONIC_IDIV ||
               parts->mnemonic == ZYDIS_MNEMONIC_CPUID || parts->meta.category == ZYDIS_CATEGORY_IO;
    case ZYDIS_ISA_EXT_SSE:
    case ZYDIS_ISA_EXT_SSE2:
    case ZYDIS_ISA_EXT_AVX:
    case ZYDIS_ISA_EXT_AVX2:
    case ZYDIS_ISA_EXT_AVX512EVEX:
        return parts->meta.category != ZYDIS_CATEGORY_DATAXFER &&
               parts->meta.category != ZYDIS_CATEGORY_BROADCAST &&
               parts->meta.category != ZYDIS_CATEGORY_LOGICAL &&
               parts->meta.category != ZYDIS_CATEGORY_LOGICAL_FP;
    default:
        return true;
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

/* Notes a push. False if after this the call could not be taken back and made again. */
static bool follow_saves(const struct step *step, unsigned kept_arguments, int64_t depth,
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
        for (unsigned i = 0; i < kept_arguments && is_written; i++) {
            if (is_register(operand, argument_registers[i]))
                return false;
        }
        if (is_written && operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operand->mem.base != ZYDIS_REGISTER_RSP)
            return false;
    }
    return step->bare.parts.meta.category != ZYDIS_CATEGORY_POP;
}

static bool plan_transfer(const struct bare_instruction *instruction, struct displaced *displaced)
{
    const ZydisDecodedInstruction *parts = &instruction->parts;
    bool is_direct = parts->raw.imm[0].is_relative;

    if (parts->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        (parts->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE))
        return false;
    switch (parts->mnemonic) {
    case ZYDIS_MNEMONIC_RET:
        return true;
    case ZYDIS_MNEMONIC_CALL:
        /* The stub is called in its place, so the return address is the original one. */
        displaced->move = is_direct ? MOVE_CALL : MOVE_INDIRECT_CALL;
        return displaced->target && parts->length >= JUMP_SIZE && parts->length <= MAX_EDIT_SIZE;
    case ZYDIS_MNEMONIC_JMP:
        displaced->move = is_direct ? MOVE_JUMP : MOVE_COPY;
        return true;
    default:
        /* Of the branches, `loop`, `jrcxz` and `xbegin` have no long form or cannot be split. */
        displaced->move = MOVE_BRANCH;
        displaced->condition = parts->opcode & 0xf;
        displaced->falls_through = true;
        return parts->meta.category == ZYDIS_CATEGORY_COND_BR &&
               parts->opcode >> 4 == (parts->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 7 : 8);
    }
}

static bool plan_move(const struct bare_instruction *instruction, struct displaced *displaced)
{
    const ZydisDecodedInstruction *parts = &instruction->parts;

    *displaced = (struct displaced){instruction_destination(instruction), .length = parts->length};
    if (instruction_is_rip_relative(instruction)) {
        displaced->target = instruction_rip_operand(instruction);
        displaced->relative_at = parts->raw.disp.offset;
    }
    if ((parts->attributes & ZYDIS_ATTRIB_IS_RELATIVE) &&
        (parts->address_width != 64 ||
         displaced->target - instruction->address + MAX_REACH > UINT64_C(2) * MAX_REACH))
        return false;
    if (transfers_control(parts))
        return plan_transfer(instruction, displaced);
    displaced->falls_through = true;

    /* Indirect branches must land on the first, and other tools rewrite the second. */
    return !parts->raw.imm[0].is_relative && parts->mnemonic != ZYDIS_MNEMONIC_ENDBR64 &&
           parts->mnemonic != ZYDIS_MNEMONIC_NOP;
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
                      const struct site_request *request)
{
    struct cursor code = program_text_at(references->text, request->start);
    uint64_t limit = block_limit(references->text, request), address = request->start;
    uint64_t entered = references_next(references, address + 1, limit);
    bool after_fault = false, knows_depth = true;
    uint32_t saved_at[PRESERVED_COUNT] = {0};
    size_t undecided = 0;
    int64_t depth = 0;
    struct step step;

    block->first_transfer = block->count = 0;
    block->is_cut_short = false;
    for (int i = 0; i < MAX_BLOCK_INSTRUCTIONS; i++, address = instruction_end(&step.bare)) {
        struct site *site = &block->sites[block->count];
        struct cursor bytes = code;

        if (!step_decode(&code, address, &step) || instruction_end(&step.bare) > limit)
            return;
        block->is_cut_short = instruction_end(&step.bare) > entered;
        *site = (struct site){address, depth, after_fault, .has_no_caller = request->is_haskell};

        memcpy(site->saved_at, saved_at, sizeof(saved_at));

        bool may_fault = !request->is_haskell && can_fault(&step);
        if (knows_depth && !block->is_cut_short && !may_fault &&
            plan_move(&step.bare, &site->displaced) &&
            !(request->kept_arguments && site->displaced.move >= MOVE_CALL)) {
            cursor_copy(&bytes, site->displaced.bytes, MIN(bytes.left, MAX_INSTRUCTION_SIZE));
            block->count++;
        }
        if (transfers_control(&step.bare.parts)) {
            if (step.bare.parts.meta.category != ZYDIS_CATEGORY_COND_BR)
                block->first_transfer = instruction_destination(&step.bare);
            return;
        }
        follow_flags(block, &step.bare.parts, &undecided);
        after_fault |= may_fault;
        knows_depth = knows_depth && follow_depth(&step, &depth) &&
                      (!request->kept_arguments ||
                       follow_saves(&step, request->kept_arguments, depth, saved_at));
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
