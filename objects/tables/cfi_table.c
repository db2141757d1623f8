#include "objects/tables/cfi_table.h"

#include "lib/base/range.h"

void cfi_table_write(const struct cfi_table *table, byte_vector *bytes)
{
    uint32_t counts[] = {table->row_count, table->rule_count};

    bytes_add(bytes, &table->base, sizeof(table->base));
    bytes_add(bytes, counts, sizeof(counts));
    bytes_add(bytes, table->rows, table->row_count * sizeof(*table->rows));
    bytes_add(bytes, table->rules, table->rule_count * sizeof(*table->rules));
    bytes_add(bytes, table->expressions, table->expression_size);
}

static bool is_valid(const struct cfi_table *table, struct cfi_location location)
{
    if (location.place == CFI_EXPRESSION || location.place == CFI_AT_EXPRESSION)
        return location.offset >= 0 &&
               (size_t)location.offset + location.size <= table->expression_size;
    return location.place < CFI_PLACE_COUNT && location.base < REGISTER_COUNT;
}

bool cfi_table_read(struct cfi_table *table, struct cursor bytes)
{
    table->base = cursor_integer(&bytes, sizeof(table->base));
    table->row_count = cursor_integer(&bytes, sizeof(uint32_t));
    table->rule_count = cursor_integer(&bytes, sizeof(uint32_t));
    table->rows = (const void *)cursor_take(&bytes, table->row_count * sizeof(*table->rows));
    table->rules = (const void *)cursor_take(&bytes, table->rule_count * sizeof(*table->rules));
    table->expressions = bytes.next;
    table->expression_size = bytes.left;

    bool valid = !bytes.failed;
    for (size_t i = 0; valid && i < table->row_count; i++)
        valid = (uint32_t)table->rows[i] <= table->rule_count &&
                (!i || table->rows[i - 1] < table->rows[i]);
    for (size_t i = 0; valid && i < table->rule_count; i++) {
        valid = is_valid(table, table->rules[i].cfa);
        for (size_t number = 0; number < REGISTER_COUNT; number++)
            valid &= is_valid(table, table->rules[i].registers[number]);
    }
    if (!valid)
        *table = (struct cfi_table){0};
    return valid;
}

const struct cfi_rule *cfi_table_find(const struct cfi_table *table, uint64_t address)
{
    if (address - table->base > UINT32_MAX)
        return NULL;

    size_t count = count_items_up_to(table->rows, table->row_count, sizeof(*table->rows),
                                     cfi_row(address - table->base, UINT32_MAX));
    uint32_t rule = count ? table->rows[count - 1] : 0;

    return rule ? &table->rules[rule - 1] : NULL;
}
