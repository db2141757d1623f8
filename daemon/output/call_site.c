#include "daemon/output/call_site.h"

#include "arch/arch.h"
#include "daemon/process/object.h"
#include "objects/symbols.h"
#include "objects/symbols/symbol_table.h"

bool call_site_target(struct frame caller, struct trace_function *target)
{
    struct object *object = object_of_code(caller.code);
    uint64_t address = caller.address + 1 - DIRECT_CALL_SIZE;
    uint8_t bytes[DIRECT_CALL_SIZE];

    if (!object || !object_read_code(object, address, bytes, sizeof(bytes)))
        return false;

    uint64_t entry = arch_call_target(cursor_over(bytes, sizeof(bytes)), address);
    if (!entry)
        return false;

    /* Bytes that only look like a call all but never lead to the very start of a function. */
    struct symbols *symbols = object_symbols(object);
    const struct symbol *symbol = symbol_table_at(symbols_table(symbols), entry);
    if (!symbol || symbol->address != entry || symbol->kind != SYMBOL_FUNCTION)
        return false;
    *target = symbols_function(symbols, entry);
    return true;
}
