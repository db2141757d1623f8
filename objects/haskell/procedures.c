#include "objects/haskell/procedures.h"

#include <sys/param.h>

#include "objects/cfi/cfi_entries.h"
#include "objects/haskell/names.h"

enum {
    CODE_ALIGNMENT = 8,
    MAX_FREE_VARIABLES = 256,
};

/* The type of the function or thunk whose code starts at `address`, or 0. */
static enum closure_type closure_at(const struct haskell_code *code, uint64_t address)
{
    uint64_t offset = address - code->text_start;
    struct info_table table;

    if (offset < sizeof(table) || offset > code->text.count)
        return 0;
    memcpy(&table, code->text.items + offset - sizeof(table), sizeof(table));
    return table.type >= CLOSURE_FUN && table.type <= CLOSURE_THUNK_STATIC &&
                   table.pointer_count < MAX_FREE_VARIABLES &&
                   table.other_count < MAX_FREE_VARIABLES
               ? table.type
               : 0;
}

/* GHC emits no .eh_frame, so what that describes is C. */
static void search_gap(struct haskell_code *code, const range_list *described, uint64_t start,
                       uint64_t end)
{
    struct procedure *last = NULL;

    start += sizeof(struct info_table) + CODE_ALIGNMENT - 1;
    for (uint64_t at = start & -(uint64_t)CODE_ALIGNMENT; at < end; at += CODE_ALIGNMENT) {
        enum closure_type type = closure_at(code, at);

        if (last && range_list_find(described, at)) {
            last->end = at;
            last = NULL;
        }
        if (!type || range_list_find(described, at))
            continue;
        if (last)
            last->end = MAX(last->start + 1, at - sizeof(struct info_table));
        vector_push(&code->procedures, (struct procedure){at, end, .type = type});
        last = &code->procedures.items[code->procedures.count - 1];
    }
    if (last && last->end == end && closure_at(code, end))
        last->end = MAX(last->start + 1, end - sizeof(struct info_table));
}

void procedures_find(struct haskell_code *code)
{
    uint64_t searched = code->text_start, end = code->text_start + code->text.count;
    range_list described = {0};

    cfi_entries_read(symbol_table_file(code->table), &described);
    vector_each (symbol, symbol_table_code(code->table)) {
        CLEANUP(source_name_deinit) struct source_name name = {0};

        if (symbol->address < searched || symbol->address >= end)
            continue;
        search_gap(code, &described, searched, symbol->address);
        searched = symbol->address + MIN(symbol->size, end - symbol->address);
        if (symbol->size && source_name_of(symbol->name, &name))
            vector_push(&code->procedures,
                        (struct procedure){symbol->address, searched,
                                           closure_at(code, symbol->address), .symbol = symbol});
    }
    search_gap(code, &described, searched, end);
    vector_deinit(&described);
}
