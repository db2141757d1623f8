#include "tokenizer/dictionary/word_info.h"

#include "lib/base/cursor.h"

bool word_info_read(const struct word_info_table *table, uint32_t word_id, struct word_info *info)
{
    struct cursor cursor = cursor_over(table->cells.items, table->cells.count * sizeof(uint32_t));
    struct word_record record;

    cursor_take(&cursor, word_id * sizeof(uint32_t));
    cursor_copy(&cursor, &record, sizeof(record));
    info->part_of_speech = record.part_of_speech;
    info->key_size = record.key_size;
    for (int list = 0; list < LIST_COUNT; list++) {
        uint8_t count = record.list_counts[list];

        info->lists[list] = (const uint32_t *)cursor_take(&cursor, count * sizeof(uint32_t));
        info->list_counts[list] = count;
    }
    for (int form = 0; form < FORM_COUNT; form++) {
        size_t size = record.form_sizes[form];

        info->forms[form] = (struct kiri_string){(const char *)cursor_take(&cursor, size), size};
    }
    return !cursor.failed;
}
