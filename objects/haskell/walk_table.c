#include "objects/haskell/walk_table.h"

#include "objects/cfi/cfi_entries.h"
#include "objects/haskell/referrers.h"

static bool has_suffix(const char *text, const char *suffix)
{
    size_t length = strlen(text);

    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

/* The C compiler may have added a suffix, such as ".isra.0". */
static bool is_collector(const struct symbol *symbol)
{
    static const char *const names[] = {"scheduleDoGC", "GarbageCollect", "gcWorkerThread",
                                        "nonmovingMark_"};
    size_t length = strcspn(symbol->name, ".");

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strlen(names[i]) == length && memcmp(symbol->name, names[i], length) == 0)
            return true;
    }
    return false;
}

static enum haskell_code_kind kind_of_symbol(const struct symbol *symbol,
                                             const range_list *described)
{
    if (is_collector(symbol))
        return HASKELL_COLLECTOR;
    if (!range_list_find(described, symbol->address) &&
        (strncmp(symbol->name + strspn(symbol->name, "_"), "stg_", strlen("stg_")) == 0 ||
         has_suffix(symbol->name, "_info") || has_suffix(symbol->name, "zh")))
        return HASKELL_SYSTEM;
    return HASKELL_FOREIGN;
}

/* Some of the system's code has no symbol, and lies between two pieces that have. */
static void add_system_rows(const struct haskell_code *code, struct haskell_table *table)
{
    const symbol_list *symbols = symbol_table_code(code->table);
    range_list described = {0};

    cfi_entries_read(symbol_table_file(code->table), &described);
    vector_each (symbol, symbols) {
        struct haskell_row row = {symbol->address, symbol->address + symbol->size,
                                  kind_of_symbol(symbol, &described), 0};

        if (row.kind == HASKELL_SYSTEM && symbol + 1 < symbols->items + symbols->count &&
            kind_of_symbol(symbol + 1, &described) == HASKELL_SYSTEM)
            row.end = symbol[1].address;
        if (row.kind != HASKELL_FOREIGN && !haskell_procedure_at(code, symbol->address))
            vector_push(&table->rows, row);
    }
    vector_deinit(&described);
}

static uint64_t address_of(const struct haskell_code *code, const char *name)
{
    const struct symbol *symbol = symbol_table_find(code->table, name);

    return symbol ? symbol->address : 0;
}

void walk_table_write(const struct haskell_code *code, byte_vector *bytes)
{
    struct haskell_table table = {address_of(code, "MainCapability"),
                                  .enter_frame = address_of(code, "stg_enter_info")};

    add_system_rows(code, &table);
    vector_each (procedure, &code->procedures)
        vector_push(&table.rows,
                    (struct haskell_row){procedure->start, procedure->end,
                                         procedure->type >= CLOSURE_THUNK ? HASKELL_THUNK
                                                                          : HASKELL_FUNCTION,
                                         procedure->function});
    vector_sort(&table.rows, compare_by_start);
    vector_resize(&table.functions, code->functions.count);
    referrers_find(code, &table);
    haskell_table_write(&table, bytes);
    vector_each (function, &table.functions)
        free((char *)function->label);
    haskell_table_deinit(&table);
}
