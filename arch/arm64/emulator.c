#include "arch/emulator.h"

#include "arch/arm64/decoder.h"

static struct value read_unless_zero(const struct emulator *emulator, unsigned number)
{
    return number == ZERO_REGISTER ? (struct value){ZERO_SYMBOL, 0} : emulator->registers[number];
}

static void execute_access(struct emulator *emulator, const struct access *access)
{
    struct value base = emulator->registers[access->base];

    for (int i = 0; i < access->count && !access->is_vector; i++) {
        struct value address = value_plus(base, access->offset + i * WORD_SIZE);
        unsigned number = access->registers[i];

        if (!access->is_load && access->size == WORD_SIZE)
            emulator_store(emulator, address, read_unless_zero(emulator, number));
        else if (access->is_load && number != ZERO_REGISTER)
            emulator->registers[number] =
                emulator_load(emulator, access->size == WORD_SIZE ? address : nowhere);
    }
    if (access->base_change)
        emulator->registers[access->base] = value_plus(base, access->base_change);
}

/* False if the instruction does more than move or offset a 64-bit value. */
static bool compute(const struct emulator *emulator, uint32_t word, struct value *result)
{
    struct value first = emulator->registers[source_of(word)];
    struct value second = read_unless_zero(emulator, second_source_of(word));
    struct value before = emulator->registers[destination_of(word)];
    uint64_t bits = before.offset;
    int64_t constant;

    if (adds_constant(word, &constant)) {
        *result = value_plus(first, constant);
        return true;
    }
    if ((word & 0xbfe0fc00) == 0x8b206000) { /* add or sub, as for a large frame */
        *result = value_plus(first, bits_of(word, 30, 1) ? -(uint64_t)second.offset
                                                         : (uint64_t)second.offset);
        return second.symbol == ZERO_SYMBOL;
    }
    if (moves_constant(word, &bits)) {
        *result = (struct value){ZERO_SYMBOL, (int64_t)bits};
        return !keeps_other_bits(word) || before.symbol == ZERO_SYMBOL;
    }
    *result = second;
    return (word & 0xffe0ffe0) == 0xaa0003e0; /* mov */
}

void emulator_execute(struct emulator *emulator, const struct instruction *instruction)
{
    uint64_t written = written_registers(instruction->word);
    struct access access;
    struct value result;

    if (access_of(instruction->word, &access))
        execute_access(emulator, &access);
    else if (written && compute(emulator, instruction->word, &result))
        emulator->registers[destination_of(instruction->word)] = result;
    else
        emulator_forget(emulator, written);
}
