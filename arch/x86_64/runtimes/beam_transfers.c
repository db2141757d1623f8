/*
 * Finds where a function of BEAM's JIT calls and jumps to. Values are numbered as they are moved
 * about, which shows whether a fun that is called is also kept in the caller's frame.
 */
#include "arch/runtimes.h"
#include "arch/x86_64/decoder.h"

enum {
    X_REGISTERS = 32,
    FRAME_REACH = 64, /* words on either side of where the stack pointer was */
    VECTOR_REGISTERS = 2,
    VECTOR_WORDS = 4,
    FUN_ENTRY_OFFSET = 6,
    TRAMPOLINE_INSTRUCTIONS = 600,
};

struct machine_register {
    uint32_t value; /* 0 until it is first read */
    uint32_t fun;   /* whose entry or code it points at */
    uint64_t constant;
};

/* What is known at one instruction. */
struct values {
    struct machine_register registers[REGISTER_COUNT + 1];
    uint32_t vectors[VECTOR_REGISTERS][VECTOR_WORDS];
    uint32_t x[X_REGISTERS], frame[2 * FRAME_REACH];
    int64_t sp;
};

struct branch {
    uint64_t target;
    uint32_t writes;
};

struct sweep {
    struct values known;
    uint32_t last_value;
    uint32_t writes; /* to memory so far */
    VECTOR(struct branch) ahead;
};

static uint32_t *frame_word(struct values *known, int64_t offset)
{
    uint64_t index = (known->sp + offset) / WORD_SIZE + FRAME_REACH;

    return index < COUNT_OF(known->frame) ? &known->frame[index] : NULL;
}

static struct machine_register *register_of(struct values *known, ZydisRegister name)
{
    return &known->registers[register_holding(name)];
}

/* Where the value of that word of the operand is noted, or NULL. */
static uint32_t *value_of(struct values *known, const ZydisDecodedOperand *operand, unsigned word)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        if (register_holding(operand->reg.value) < REGISTER_COUNT)
            return word ? NULL : &register_of(known, operand->reg.value)->value;

        unsigned number = (uint8_t)ZydisRegisterGetId(operand->reg.value);
        return number < VECTOR_REGISTERS && operand->size > 64 ? &known->vectors[number][word]
                                                               : NULL;
    }
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
        return NULL;

    int64_t offset = operand->mem.disp.value + (int64_t)word * WORD_SIZE;
    if (operand->mem.base == ZYDIS_REGISTER_RSP)
        return frame_word(known, offset);
    return operand->mem.base == ZYDIS_REGISTER_RBX &&
                   (uint64_t)offset < sizeof(uint64_t[X_REGISTERS])
               ? &known->x[offset / WORD_SIZE]
               : NULL;
}

static uint32_t read_value(struct sweep *sweep, uint32_t *place)
{
    return !place ? 0 : *place ?: (*place = ++sweep->last_value);
}

static bool is_dispatch(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index == ZYDIS_REGISTER_R12;
}

/* What a move tells of its register, besides the value. */
static struct machine_register loaded_from(struct sweep *sweep, const ZydisDecodedOperand *source)
{
    if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return (struct machine_register){.constant = source->imm.value.u};
    if (source->type != ZYDIS_OPERAND_TYPE_MEMORY)
        return (struct machine_register){0};

    struct machine_register *base = register_of(&sweep->known, source->mem.base);
    if (is_dispatch(source))
        return (struct machine_register){.fun = base->fun};
    return (struct machine_register){
        .fun = source->mem.disp.value == FUN_ENTRY_OFFSET ? read_value(sweep, &base->value) : 0};
}

static bool is_move(ZydisMnemonic mnemonic)
{
    return mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVUPS ||
           mnemonic == ZYDIS_MNEMONIC_VMOVUPS;
}

static void pass_write(struct sweep *sweep, const struct instruction *instruction,
                       const ZydisDecodedOperand *written)
{
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    const ZydisDecodedOperand *source = &instruction->operands[1];
    bool swaps = mnemonic == ZYDIS_MNEMONIC_VPERMILPD && written->size == 128 &&
                 instruction->operands[2].imm.value.u == 1;
    bool copies = (is_move(mnemonic) || swaps) && written->size >= 64;
    unsigned words = written->size > 64 ? written->size / 64 : 1;
    uint32_t values[VECTOR_WORDS] = {0};

    for (unsigned i = 0; i < words && i < VECTOR_WORDS && copies; i++)
        values[i ^ swaps] = read_value(sweep, value_of(&sweep->known, source, i));
    if (written->type == ZYDIS_OPERAND_TYPE_REGISTER)
        *register_of(&sweep->known, written->reg.value) =
            is_move(mnemonic) ? loaded_from(sweep, source) : (struct machine_register){0};
    sweep->writes += written->type == ZYDIS_OPERAND_TYPE_MEMORY;
    for (unsigned i = 0; i < words && i < VECTOR_WORDS; i++) {
        uint32_t *place = value_of(&sweep->known, written, i);

        if (place)
            *place = values[i];
    }
}

/* A move to the thread's stack and back changes nothing. */
static void pass_stack_change(struct sweep *sweep, const struct instruction *instruction)
{
    const ZydisDecodedOperand *source = &instruction->operands[1];
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;

    sweep->writes++;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP)
        sweep->known.sp += mnemonic == ZYDIS_MNEMONIC_POP ? WORD_SIZE : -WORD_SIZE;
    else if (mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.base == ZYDIS_REGISTER_RSP)
        sweep->known.sp += source->mem.disp.value;
    else if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        sweep->known.sp += (mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1) * (int32_t)source->imm.value.s;
}

static void pass(struct sweep *sweep, const struct instruction *instruction)
{
    /* It only puts an error's handler in the place of a fun. */
    if (instruction->decoded.meta.category == ZYDIS_CATEGORY_CMOV &&
        register_of(&sweep->known, instruction->operands[0].reg.value)->fun)
        return;
    for (int i = 0; i < instruction->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];

        if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operand->reg.value == ZYDIS_REGISTER_RSP)
            pass_stack_change(sweep, instruction);
        else
            pass_write(sweep, instruction, operand);
    }
}

/* False for a jump through a table, which stays in its function. */
static bool describe(struct values *known, const struct instruction *instruction,
                     struct beam_transfer *transfer)
{
    const ZydisDecodedOperand *operand = &instruction->operands[0];
    bool is_register = operand->type == ZYDIS_OPERAND_TYPE_REGISTER;

    *transfer =
        (struct beam_transfer){instruction->next, BEAM_TO_ADDRESS, instruction->flow != FLOW_CALL,
                               instruction->target, known->registers[REGISTER_RAX].constant};
    if (instruction->target)
        return true;
    if (is_register ? operand->reg.value != ZYDIS_REGISTER_RDI : !is_dispatch(operand))
        return !transfer->is_jump;

    struct machine_register *through =
        register_of(known, is_register ? operand->reg.value : operand->mem.base);
    transfer->kind = !is_register && through->constant ? BEAM_TO_EXPORT : BEAM_TO_UNKNOWN;
    transfer->target = through->constant;
    for (int64_t offset = 0; through->fun && !transfer->is_jump && frame_word(known, offset);
         offset += WORD_SIZE) {
        if (*frame_word(known, offset) == through->fun) {
            transfer->kind = BEAM_TO_FUN;
            transfer->target = offset;
            break;
        }
    }
    return true;
}

static bool is_branched_to(const struct sweep *sweep, uint64_t address)
{
    vector_each (branch, &sweep->ahead) {
        if (branch->target == address)
            return true;
    }
    return false;
}

/* A call that the usual path skips is a collection or slow arithmetic, and keeps the arguments. */
static void pass_call(struct sweep *sweep, uint64_t next)
{
    memset(sweep->known.registers, 0, sizeof(sweep->known.registers));
    memset(sweep->known.vectors, 0, sizeof(sweep->known.vectors));
    if (is_branched_to(sweep, next))
        return;
    memset(sweep->known.x, 0, sizeof(sweep->known.x));
    sweep->writes++;
}

/* Where paths join, what is known holds only if none of them wrote to memory. */
static void arrive(struct sweep *sweep, uint64_t address)
{
    size_t kept = 0;

    vector_each (branch, &sweep->ahead) {
        if (branch->target > address)
            sweep->ahead.items[kept++] = *branch;
        else if (branch->writes != sweep->writes)
            sweep->known = (struct values){0};
    }
    sweep->ahead.count = kept;
}

void beam_list_transfers(struct machine_code *code, uint64_t entry, uint64_t end,
                         beam_transfer_list *transfers)
{
    enum {
        MAX_BRANCHES_AHEAD = 256
    };
    struct sweep sweep = {0};
    struct instruction instruction;
    struct beam_transfer transfer;
    struct decoder decoder;

    decoder_init(&decoder, code);
    for (uint64_t pc = entry + BEAM_BREAKPOINT_SIZE;
         pc < end && decoder_decode(&decoder, pc, &instruction); pc = instruction.next) {
        bool stays = instruction.target > entry && instruction.target < end;

        arrive(&sweep, pc);
        if (instruction.flow == FLOW_NEXT)
            pass(&sweep, &instruction);
        else if (stays && instruction.flow != FLOW_CALL && sweep.ahead.count < MAX_BRANCHES_AHEAD)
            vector_push(&sweep.ahead, (struct branch){instruction.target, sweep.writes});
        else if (instruction.flow <= FLOW_JUMP && describe(&sweep.known, &instruction, &transfer))
            vector_push(transfers, transfer);
        if (instruction.flow == FLOW_CALL)
            pass_call(&sweep, instruction.next);
        else if (instruction.flow >= FLOW_JUMP)
            sweep.known = (struct values){0};
    }
    vector_deinit(&sweep.ahead);
}

uint64_t beam_follow_trampoline(struct machine_code *code, uint64_t address)
{
    struct instruction instruction;
    struct decoder decoder;

    decoder_init(&decoder, code);
    for (int i = 0; i < TRAMPOLINE_INSTRUCTIONS && decoder_decode(&decoder, address, &instruction);
         i++, address = instruction.next) {
        if (instruction.flow != FLOW_NEXT)
            return instruction.flow == FLOW_JUMP ? instruction.target : 0;
    }
    return 0;
}
