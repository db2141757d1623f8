#include "objects/patch_plan/bodies.h"

#include "lib/base/range.h"
#include "objects/cfi/cfi_entries.h"

void bodies_list(body_list *bodies, struct symbol_table *table)
{
    const struct elf_file *file = symbol_table_file(table);
    range_list entries = {0};

    cfi_entries_read(file, &entries);
    vector_each (symbol, symbol_table_code(table)) {
        const struct range *entry = range_list_find(&entries, symbol->address);
        uint64_t end = symbol->size || !entry ? symbol->address + symbol->size : entry->end;

        vector_push(bodies, (struct body){symbol->address, end, .symbol = symbol});
    }
    vector_each (entry, &entries) {
        const struct elf_section *section = elf_file_code_at(file, entry->start);

        if (section && !strstr(section->name, "plt") && !symbol_table_at(table, entry->start))
            vector_push(bodies, (struct body){entry->start, entry->end, .symbol = NULL});
    }
    vector_sort(bodies, compare_by_start);
    vector_deinit(&entries);
}

const struct body *bodies_find(const body_list *bodies, uint64_t start)
{
    if (!bodies->count)
        return NULL;
    return bsearch(&start, bodies->items, bodies->count, sizeof(struct body), compare_by_start);
}

enum body_kind body_kind(const struct body *body)
{
    return body->symbol ? symbol_body_kind(body->symbol) : BODY_WHOLE;
}
