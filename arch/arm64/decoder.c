#include "arch/arm64/decoder.h"

#include <string.h>

static enum flow flow_of(uint32_t word)
{
    if ((word & 0x7c000000) == 0x14000000)
        return word >> 31 ? FLOW_CALL : FLOW_JUMP;
    if ((word & 0x7c000000) == 0x34000000 || word >> 24 == 0x54)
        return FLOW_BRANCH;
    if ((word & 0xfe800000) == 0xd6000000)
        return (enum flow[]){FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_TRAP}[bits_of(word, 21, 2)];
    return word >> 25 == 0 || (word >> 24 == 0xd4 && word != WORD_SYSTEM_CALL) ? FLOW_TRAP
                                                                               : FLOW_NEXT;
}

struct instruction instruction_of(uint32_t word, uint64_t address)
{
    struct instruction instruction = {address, address + INSTRUCTION_SIZE, .flow = flow_of(word),
                                      .is_padding = word == WORD_NOP, .word = word};

    if ((word & 0x7c000000) == 0x14000000)
        instruction.target = address + INSTRUCTION_SIZE * signed_bits_of(word, 0, 26);
    else if (instruction.flow == FLOW_BRANCH)
        instruction.target =
            address + INSTRUCTION_SIZE * signed_bits_of(word, 5, bits_of(word, 25, 1) ? 14 : 19);
    return instruction;
}

static bool read_word(struct decoder *decoder, uint64_t address, uint32_t *word)
{
    const uint8_t *bytes = NULL;

    return address % INSTRUCTION_SIZE == 0 &&
           decoder_bytes_at(decoder, address, &bytes) >= sizeof(*word) && bytes &&
           memcpy(word, bytes, sizeof(*word));
}

uint32_t decoder_word(struct decoder *decoder, uint64_t address)
{
    uint32_t word;

    return read_word(decoder, address, &word) ? word : 0;
}

bool decoder_decode(struct decoder *decoder, uint64_t address, struct instruction *instruction)
{
    uint32_t word;

    if (!read_word(decoder, address, &word))
        return false;
    *instruction = instruction_of(word, address);
    return true;
}

uint64_t relative_address(uint32_t word, uint64_t address)
{
    uint64_t distance = INSTRUCTION_SIZE * signed_bits_of(word, 5, 19);

    if (loads_literal(word))
        return address + distance;
    distance += bits_of(word, 29, 2);
    return word >> 31 ? ((address >> 12) + distance) << 12 : address + distance;
}

bool adds_constant(uint32_t word, int64_t *constant)
{
    *constant = (int64_t)bits_of(word, 10, 12) << 12 * bits_of(word, 22, 1);
    if (bits_of(word, 30, 1))
        *constant = -*constant;
    return (word & 0xbf800000) == 0x91000000;
}

bool moves_constant(uint32_t word, uint64_t *constant)
{
    unsigned shift = 16 * bits_of(word, 21, 2);
    uint64_t part = (uint64_t)bits_of(word, 5, 16) << shift;

    if ((word & 0x1f800000) != 0x12800000)
        return false;
    if (keeps_other_bits(word))
        part |= *constant & ~(UINT64_C(0xffff) << shift);
    *constant = bits_of(word, 30, 1) ? part : ~part;
    *constant &= word >> 31 ? UINT64_MAX : UINT32_MAX;
    return true;
}

enum indexing {
    INDEXED_AFTER = 1,
    INDEXED_BEFORE = 3,
};

bool access_of(uint32_t word, struct access *access)
{
    unsigned kind = bits_of(word, 22, 2), scale = word >> 30, indexing = 0;

    *access = (struct access){.is_vector = bits_of(word, 26, 1),
                              .base = source_of(word),
                              .count = 1,
                              .registers = {destination_of(word), bits_of(word, 10, 5)}};
    if ((word & 0x3a000000) == 0x28000000) {
        access->count = 2;
        access->is_load = kind & 1;
        access->size = 4 << (access->is_vector ? scale : scale / 2);
        access->offset = access->size * signed_bits_of(word, 15, 7);
        indexing = bits_of(word, 23, 2);
    } else if ((word & 0x3b000000) == 0x39000000 || (word & 0x3b200000) == 0x38000000) {
        bool is_scaled = bits_of(word, 24, 1);

        access->is_load = access->is_vector ? kind & 1 : kind;
        access->size = access->is_vector && kind >= 2 ? 16 : 1 << scale;
        access->offset =
            is_scaled ? access->size * bits_of(word, 10, 12) : signed_bits_of(word, 12, 9);
        indexing = is_scaled ? 0 : bits_of(word, 10, 2);
    } else {
        return false;
    }
    if (indexing == INDEXED_AFTER || indexing == INDEXED_BEFORE)
        access->base_change = access->offset;
    if (indexing == INDEXED_AFTER)
        access->offset = 0;
    return true;
}

bool access_moves(const struct access *access, unsigned number, int64_t *offset)
{
    unsigned index = access->registers[0] != number;

    *offset = access->offset + index * WORD_SIZE;
    return !access->is_vector && access->size == WORD_SIZE && index < access->count &&
           access->registers[index] == number;
}

static uint64_t bit_unless_zero(unsigned number)
{
    return number == ZERO_REGISTER ? 0 : REGISTER_BIT(number);
}

static uint64_t written_by_access(uint32_t word)
{
    uint64_t first = bit_unless_zero(destination_of(word));
    struct access access;

    if (access_of(word, &access))
        return (access.base_change ? REGISTER_BIT(access.base) : 0) |
               (access.is_load && !access.is_vector
                    ? first | bit_unless_zero(access.registers[access.count - 1])
                    : 0);
    if (bits_of(word, 26, 1))
        return (word & 0xbe800000) == 0x0c800000 ? REGISTER_BIT(source_of(word)) : 0;
    if ((word & 0x3be00c00) == 0x38200800) /* a store, with an index */
        return 0;
    if ((word & 0x3f000000) == 0x08000000) /* exclusive or ordered */
        return first | bit_unless_zero(second_source_of(word)) |
               bit_unless_zero(bits_of(word, 10, 5));
    return first;
}

static bool converts_to_integer(uint32_t word)
{
    unsigned operation = bits_of(word, 16, 3);

    return ((word & 0x5f20fc00) == 0x1e200000 && (0x73 >> operation & 1)) ||
           ((word & 0x5f200000) == 0x1e000000 && operation < 2) ||
           (word & 0xbfe0ec00) == 0x0e002c00;
}

/* Where 31 is the stack pointer: adding and masking without flags, and by a vector's length. */
static bool may_write_sp(uint32_t word)
{
    return (word & 0x3f000000) == 0x11000000 || (word & 0x3fe00000) == 0x0b200000 ||
           ((word & 0x1f800000) == 0x12000000 && bits_of(word, 29, 2) != 3) ||
           (word & 0xffa0f000) == 0x04205000;
}

uint64_t written_registers(uint32_t word)
{
    uint64_t destination = may_write_sp(word) ? REGISTER_BIT(destination_of(word))
                                              : bit_unless_zero(destination_of(word));

    if (flow_of(word) == FLOW_CALL)
        return ALL_REGISTERS & ~(PRESERVED_MASK | REGISTER_BIT(REGISTER_SP));
    if (word == WORD_SYSTEM_CALL)
        return REGISTER_BIT(REGISTER_X0);
    if ((word & 0x1c000000) == 0x14000000) /* branches and system instructions */
        return (word & 0xffe00000) == 0xd5200000 ? destination : 0;
    if ((word & 0x0a000000) == 0x08000000)
        return written_by_access(word);
    if ((word & 0x0e000000) == 0x0e000000)
        return converts_to_integer(word) ? destination : 0;
    return (word & 0x1fe00000) == 0x1a400000 ? 0 : destination; /* a conditional comparison */
}
