#include "daemon/output/call_site.h"

#include "daemon/process/object.h"
#include "lib/base/cursor.h"
#include "objects/symbols.h"
#include "objects/symbols/symbol_table.h"

enum {
    CALL_OPCODE = 0xe8,
    CALL_SIZE = 5
};

bool call_site_target(struct frame caller, struct trace_function *target)
{
    struct object *object = object_of_code(caller.code);
    uint64_t return_address = caller.address + 1;
    uint8_t bytes[CALL_SIZE];
    struct cursor call = cursor_over(bytes, sizeof(bytes));

    if (!object || !object_read_code(object, return_address - CALL_SIZE, bytes, CALL_SIZE) ||
        cursor_integer(&call, 1) != CALL_OPCODE)
        return false;

    /* Bytes that only look like a call all but never lead to the very start of a function. */
    uint64_t entry = return_address + (int32_t)cursor_integer(&call, 4);
    struct symbols *symbols = object_symbols(object);
    const struct symbol *symbol = symbol_table_at(symbols_table(symbols), entry);
    if (!symbol || symbol->address != entry || symbol->kind != SYMBOL_FUNCTION)
        return false;
    *target = symbols_function(symbols, entry);
    return true;
}
