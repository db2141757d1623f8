#include "arch/emulator.h"

void emulator_init(struct emulator *emulator, symbol_origins *origins)
{
    *emulator = (struct emulator){.origins = origins};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        emulator->registers[number].symbol = number;
}

struct value emulator_new_symbol(struct emulator *emulator, struct value origin)
{
    vector_push(emulator->origins, origin);
    return (struct value){NO_SYMBOL + emulator->origins->count, 0};
}

struct value emulator_origin(const struct emulator *emulator, uint32_t symbol)
{
    return symbol > NO_SYMBOL ? emulator->origins->items[symbol - NO_SYMBOL - 1] : nowhere;
}

static struct store *find_store(struct emulator *emulator, struct value address)
{
    for (size_t i = 0; i < emulator->store_count; i++) {
        if (values_are_equal(emulator->stores[i].address, address))
            return &emulator->stores[i];
    }
    return NULL;
}

struct value emulator_load(struct emulator *emulator, struct value address)
{
    const struct store *stored = find_store(emulator, address);

    return stored ? stored->value : emulator_new_symbol(emulator, address);
}

/* When there is no more room the earliest stores stay, since a prologue's are those that matter. */
void emulator_store(struct emulator *emulator, struct value address, struct value value)
{
    struct store *stored = find_store(emulator, address);

    if (stored)
        stored->value = value;
    else if (address.symbol != NO_SYMBOL && emulator->store_count < MAX_STORES)
        emulator->stores[emulator->store_count++] = (struct store){address, value};
}

void emulator_forget(struct emulator *emulator, uint64_t registers)
{
    for (unsigned number = 0; number < REGISTER_PC; number++) {
        if (registers >> number & 1)
            emulator->registers[number] = emulator_new_symbol(emulator, nowhere);
    }
}
