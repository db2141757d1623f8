#include "objects/tables/haskell.h"

#include "lib/base/range.h"

enum {
    MAX_ROWS = 4 << 20 /* of each list, as a row takes more room here than in a message */
};

void haskell_table_write(const struct haskell_table *table, byte_vector *bytes)
{
    bytes_add_varint(bytes, table->main_capability);
    bytes_add_varint(bytes, table->enter_frame);
    bytes_add_varint(bytes, table->functions.count);
    vector_each (function, &table->functions) {
        bytes_add_string(bytes, function->label);
        bytes_add_varint(bytes, function->referrer_count);
        for (size_t i = 0; i < function->referrer_count; i++) {
            bytes_add_varint(bytes, function->referrers[i].function);
            bytes_add_varint(bytes, function->referrers[i].address);
        }
    }
    bytes_add_varint(bytes, table->rows.count);
    vector_each (row, &table->rows) {
        bytes_add_varint(bytes, row->start);
        bytes_add_varint(bytes, row->end - row->start);
        bytes_add_varint(bytes, row->kind);
        bytes_add_varint(bytes, row->function);
    }
}

static uint64_t read_below(struct cursor *bytes, uint64_t limit)
{
    uint64_t number = cursor_varint(bytes);

    bytes->failed |= number >= limit;
    return bytes->failed ? 0 : number;
}

static uint64_t read_count(struct cursor *bytes)
{
    return read_below(bytes, bytes->left < MAX_ROWS ? bytes->left : MAX_ROWS);
}

struct haskell_table haskell_table_read(byte_vector reply)
{
    struct haskell_table table = {.bytes = reply};
    struct cursor bytes = bytes_cursor(&reply);

    table.main_capability = cursor_varint(&bytes);
    table.enter_frame = cursor_varint(&bytes);
    vector_resize(&table.functions, read_count(&bytes));
    vector_each (function, &table.functions) {
        function->label = cursor_string(&bytes);
        function->referrer_count = read_below(&bytes, MAX_REFERRERS + 1);
        for (size_t i = 0; i < function->referrer_count; i++) {
            function->referrers[i].function = read_below(&bytes, table.functions.count);
            function->referrers[i].address = cursor_varint(&bytes);
        }
    }
    vector_resize(&table.rows, read_count(&bytes));
    vector_each (row, &table.rows) {
        row->start = cursor_varint(&bytes);
        row->end = row->start + cursor_varint(&bytes);
        row->kind = read_below(&bytes, HASKELL_THUNK + 1);
        row->function = read_below(&bytes, table.functions.count);
        bytes.failed |= row > table.rows.items && row[-1].start > row->start;
    }
    if (bytes.failed)
        haskell_table_deinit(&table);
    return table;
}

void haskell_table_deinit(struct haskell_table *table)
{
    vector_deinit(&table->rows);
    vector_deinit(&table->functions);
    bytes_deinit(&table->bytes);
}

struct haskell_row haskell_table_find(const struct haskell_table *table, uint64_t address)
{
    size_t count = count_up_to(&table->rows, address);

    return count && address < table->rows.items[count - 1].end ? table->rows.items[count - 1]
                                                               : (struct haskell_row){0};
}
