#include "arch/emulator.h"
#include "arch/x86_64/decoder.h"

static struct value address_of(const struct emulator *emulator, const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;

    if (ZydisRegisterGetClass(memory->base) != ZYDIS_REGCLASS_GPR64 ||
        memory->index != ZYDIS_REGISTER_NONE || memory->segment == ZYDIS_REGISTER_FS ||
        memory->segment == ZYDIS_REGISTER_GS)
        return nowhere;
    return value_plus(emulator->registers[register_holding(memory->base)], memory->disp.value);
}

static bool is_whole_register(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_GPR64;
}

static struct value read_operand(struct emulator *emulator, const ZydisDecodedOperand *operand)
{
    if (is_whole_register(operand))
        return emulator->registers[register_holding(operand->reg.value)];
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return emulator_load(emulator, address_of(emulator, operand));
    return emulator_new_symbol(emulator, nowhere);
}

static void write_operand(struct emulator *emulator, const ZydisDecodedOperand *operand,
                          struct value value)
{
    if (is_whole_register(operand))
        emulator->registers[register_holding(operand->reg.value)] = value;
    else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        emulator_store(emulator, address_of(emulator, operand), value);
}

static void push(struct emulator *emulator, struct value value)
{
    struct value *sp = &emulator->registers[REGISTER_SP];

    *sp = value_plus(*sp, -WORD_SIZE);
    emulator_store(emulator, *sp, value);
}

static struct value pop(struct emulator *emulator)
{
    struct value *sp = &emulator->registers[REGISTER_SP];
    struct value value = emulator_load(emulator, *sp);

    *sp = value_plus(*sp, WORD_SIZE);
    return value;
}

/* False if the instruction does more than move or offset a 64-bit value. */
static bool execute_exactly(struct emulator *emulator, const struct instruction *instruction)
{
    const ZydisDecodedOperand *first = &instruction->operands[0], *second = first + 1;
    struct value value;

    if (instruction->decoded.operand_width != 64)
        return false;
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
        push(emulator, read_operand(emulator, first));
        return true;
    case ZYDIS_MNEMONIC_PUSHFQ:
        push(emulator, emulator_new_symbol(emulator, nowhere));
        return true;
    case ZYDIS_MNEMONIC_POP:
        write_operand(emulator, first, pop(emulator));
        return true;
    case ZYDIS_MNEMONIC_POPFQ:
        pop(emulator);
        return true;
    case ZYDIS_MNEMONIC_LEAVE:
        emulator->registers[REGISTER_SP] = emulator->registers[REGISTER_FP];
        emulator->registers[REGISTER_FP] = pop(emulator);
        return true;
    case ZYDIS_MNEMONIC_MOV:
        write_operand(emulator, first, read_operand(emulator, second));
        return true;
    case ZYDIS_MNEMONIC_LEA:
        value = address_of(emulator, second);
        if (value.symbol == NO_SYMBOL)
            return false;
        write_operand(emulator, first, value);
        return true;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        if (!is_whole_register(first) || second->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return false;
        value =
            value_plus(read_operand(emulator, first),
                       instruction->decoded.mnemonic == ZYDIS_MNEMONIC_ADD ? second->imm.value.s
                                                                           : -second->imm.value.s);
        write_operand(emulator, first, value);
        return true;
    default:
        return false;
    }
}

static uint32_t written_registers(const struct instruction *instruction)
{
    uint32_t written = 0;

    if (instruction->flow == FLOW_CALL)
        return ALL_REGISTERS & ~(PRESERVED_MASK | 1 << REGISTER_SP);
    for (size_t i = 0; i < instruction->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            written |= 1U << register_holding(operand->reg.value);
    }
    return written;
}

void emulator_execute(struct emulator *emulator, const struct instruction *instruction)
{
    if (!execute_exactly(emulator, instruction))
        emulator_forget(emulator, written_registers(instruction));
}
