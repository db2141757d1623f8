/* What the rest of the port needs to know of an instruction's word. */
#pragma once

#include "arch/instruction.h"

enum {
    INSTRUCTION_SIZE = 4,
    ZERO_REGISTER = 31, /* where that number is not the stack pointer */
};

#define WORD_NOP 0xd503201fU
#define WORD_RETURN 0xd65f03c0U
#define WORD_SYSTEM_CALL 0xd4000001U
#define WORD_STRIP_LINK 0xd50320ffU /* xpaclri */
#define WORD_SET_FP 0x910003fdU     /* mov x29, sp */

static inline uint32_t bits_of(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & ((1U << count) - 1);
}

static inline int64_t signed_bits_of(uint32_t word, unsigned low, unsigned count)
{
    int64_t sign = INT64_C(1) << (count - 1);

    return (bits_of(word, low, count) ^ sign) - sign;
}

static inline unsigned destination_of(uint32_t word)
{
    return bits_of(word, 0, 5);
}

static inline unsigned source_of(uint32_t word)
{
    return bits_of(word, 5, 5);
}

static inline unsigned second_source_of(uint32_t word)
{
    return bits_of(word, 16, 5);
}

/* As nop, bti and paciasp. */
static inline bool is_hint(uint32_t word)
{
    return (word & 0xfffff01f) == WORD_NOP;
}

static inline bool reads_thread_pointer(uint32_t word)
{
    return (word & ~31U) == 0xd53bd040;
}

/* adr or adrp. */
static inline bool forms_address(uint32_t word)
{
    return (word & 0x1f000000) == 0x10000000;
}

static inline bool loads_literal(uint32_t word)
{
    return (word & 0x3b000000) == 0x18000000;
}

struct instruction instruction_of(uint32_t word, uint64_t address);

/* 0, which is no instruction, if it cannot be read. */
uint32_t decoder_word(struct decoder *decoder, uint64_t address);

/* What one of `forms_address` or `loads_literal` refers to. */
uint64_t relative_address(uint32_t word, uint64_t address);

/* For a 64-bit add or sub of a constant, which may move the stack pointer. */
bool adds_constant(uint32_t word, int64_t *constant);

/* For movz, movn and movk. `constant` holds the register's value before, and then after. */
bool moves_constant(uint32_t word, uint64_t *constant);

static inline bool keeps_other_bits(uint32_t word)
{
    return bits_of(word, 29, 2) == 3;
}

/* A load or store of one or two registers, at a constant distance from a third. */
struct access {
    bool is_load, is_vector;
    uint8_t base, count, size; /* of each, in bytes */
    uint8_t registers[2];
    int64_t offset, base_change;
};

bool access_of(uint32_t word, struct access *access);

/* The offset from its base at which it has that general register, if it has. */
bool access_moves(const struct access *access, unsigned number, int64_t *offset);

/* General registers, and maybe a few that it only might write. A call counts as all it may. */
uint64_t written_registers(uint32_t word);
