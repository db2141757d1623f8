#include "daemon/symbols/symbols.h"

#include <inttypes.h>

#include "daemon/symbols/symbol_table.h"

struct symbols {
    const struct object_file *file;
    struct symbol_table *table;
    char *name;
};

struct symbols *symbols_open(const struct object_file *file)
{
    struct symbols *symbols = allocate(1, sizeof(*symbols));

    *symbols = (struct symbols){.file = file, .table = symbol_table_open(file)};
    return symbols;
}

void symbols_close(struct symbols *symbols)
{
    symbol_table_close(symbols->table);
    free(symbols->name);
    free(symbols);
}

void symbols_name(struct symbols *symbols, uint64_t address, named_frames *names)
{
    const struct symbol *symbol = symbol_table_at(symbols->table, address);
    const char *path = symbols->file->path;

    free(symbols->name);
    symbols->name = symbol ? symbol_function_name(symbol)
                           : format_string("%s+0x%" PRIx64, basename(path),
                                           symbol_table_unnamed_at(symbols->table, address).start);

    struct trace_function function = {
        symbol ? TRACE_NATIVE : TRACE_UNNAMED, symbols->name, basename(path), path, "", 0};
    vector_push(names, (struct named_frame){.function = function, .file = ""});
}
