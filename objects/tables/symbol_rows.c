#include "objects/tables/symbol_rows.h"

enum {
    MAX_ROWS = 8 << 20 /* of each list, as a row takes more room here than in a message */
};

static void write_symbols(const symbol_list *symbols, byte_vector *bytes)
{
    bytes_add_varint(bytes, symbols->count);
    vector_each (symbol, symbols) {
        bytes_add_varint(bytes, symbol->address);
        bytes_add_varint(bytes, symbol->size);
        bytes_add_varint(bytes, symbol->kind);
        bytes_add_varint(bytes, symbol->binding);
        bytes_add_string(bytes, symbol->name);
    }
}

void symbol_rows_write(const symbol_list *all, const symbol_list *code, const range_list *described,
                       byte_vector *bytes)
{
    write_symbols(all, bytes);
    write_symbols(code, bytes);
    bytes_add_varint(bytes, described->count);
    vector_each (range, described) {
        bytes_add_varint(bytes, range->start);
        bytes_add_varint(bytes, range->end - range->start);
    }
}

static uint64_t read_count(struct cursor *bytes)
{
    uint64_t count = cursor_varint(bytes);

    bytes->failed |= count > MAX_ROWS || count > bytes->left;
    return bytes->failed ? 0 : count;
}

static void read_symbols(symbol_list *symbols, struct cursor *bytes)
{
    vector_resize(symbols, read_count(bytes));
    vector_each (symbol, symbols) {
        symbol->address = cursor_varint(bytes);
        symbol->size = cursor_varint(bytes);
        symbol->kind = cursor_varint(bytes) % (SYMBOL_DATA + 1);
        symbol->binding = cursor_varint(bytes);
        symbol->name = cursor_string(bytes);
    }
}

struct symbol_rows symbol_rows_read(byte_vector reply)
{
    struct symbol_rows rows = {.bytes = reply};
    struct cursor bytes = bytes_cursor(&reply);

    read_symbols(&rows.all, &bytes);
    read_symbols(&rows.code, &bytes);
    vector_resize(&rows.described, read_count(&bytes));
    vector_each (range, &rows.described) {
        range->start = cursor_varint(&bytes);
        range->end = range->start + cursor_varint(&bytes);
    }
    for (size_t i = 1; i < rows.code.count; i++)
        bytes.failed |= rows.code.items[i - 1].address >= rows.code.items[i].address;
    for (size_t i = 1; i < rows.described.count; i++)
        bytes.failed |= rows.described.items[i - 1].start > rows.described.items[i].start;
    if (bytes.failed)
        symbol_rows_deinit(&rows);
    return rows;
}

void symbol_rows_deinit(struct symbol_rows *rows)
{
    vector_deinit(&rows->all);
    vector_deinit(&rows->code);
    vector_deinit(&rows->described);
    bytes_deinit(&rows->bytes);
}
