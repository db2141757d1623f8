/*
 * Runs instructions on symbols instead of numbers, to learn what they do to the stack. A value is
 * a symbol plus a constant. The first symbols are the registers as they were at the start; each
 * load of unknown memory, and each result that is not followed, is a new symbol.
 */
#pragma once

#include "arch/instruction.h"
#include "lib/base/vector.h"

enum {
    MAX_STORES = 24,
    ZERO_SYMBOL = REGISTER_PC, /* of a constant */
    NO_SYMBOL = REGISTER_COUNT,
};

struct value {
    uint32_t symbol;
    int64_t offset;
};

static const struct value nowhere = {NO_SYMBOL, 0};

/* For each new symbol, the address that it was loaded from, or NO_SYMBOL. */
typedef VECTOR(struct value) symbol_origins;

struct emulator {
    symbol_origins *origins; /* shared by its copies */
    struct value registers[REGISTER_COUNT];
    size_t store_count;
    struct store {
        struct value address, value;
    } stores[MAX_STORES];
};

static inline struct value value_plus(struct value value, int64_t offset)
{
    return (struct value){value.symbol, (int64_t)((uint64_t)value.offset + offset)};
}

static inline bool values_are_equal(struct value left, struct value right)
{
    return left.symbol == right.symbol && left.offset == right.offset;
}

void emulator_init(struct emulator *emulator, symbol_origins *origins);

/* The architecture's. A call is stepped over. Jumps and returns are the caller's to follow. */
void emulator_execute(struct emulator *emulator, const struct instruction *instruction);

struct value emulator_new_symbol(struct emulator *emulator, struct value origin);
struct value emulator_load(struct emulator *emulator, struct value address);
void emulator_store(struct emulator *emulator, struct value address, struct value value);

/* Gives each register of the set a new symbol. */
void emulator_forget(struct emulator *emulator, uint64_t registers);

/* The address that a symbol was loaded from. Its symbol is NO_SYMBOL if there is none. */
struct value emulator_origin(const struct emulator *emulator, uint32_t symbol);
