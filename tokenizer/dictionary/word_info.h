/* What a token shows of its word. A word's id is the index of its record's first 32-bit cell. */
#pragma once

#include "tokenizer/dictionary/format.h"
#include "tokenizer/kiri.h"

enum word_form {
    FORM_HEADWORD,
    FORM_NORMALIZED,
    FORM_DICTIONARY,
    FORM_READING,
    FORM_COUNT
};
enum word_list {
    LIST_SPLIT_A,
    LIST_SPLIT_B,
    LIST_SYNONYM_GROUPS,
    LIST_COUNT
};

/* The lists follow this in order, then the forms, then zeros up to a whole cell. */
struct word_record {
    uint16_t part_of_speech;
    uint16_t key_size;
    uint16_t form_sizes[FORM_COUNT];
    uint8_t list_counts[LIST_COUNT];
    uint8_t unused;
};

struct word_info_table {
    ARRAY(uint32_t) cells;
};

struct word_info {
    struct kiri_string forms[FORM_COUNT]; /* as stored: an empty one stands for the headword */
    const uint32_t *lists[LIST_COUNT];
    uint8_t list_counts[LIST_COUNT];
    uint16_t part_of_speech;
    uint16_t key_size; /* in bytes of UTF-8 */
};

/* False if the record does not lie within the table. */
bool word_info_read(const struct word_info_table *table, uint32_t word_id, struct word_info *info);

static inline void word_info_prefetch(const struct word_info_table *table, uint32_t word_id)
{
    __builtin_prefetch(&table->cells.items[word_id]);
}

static inline struct kiri_string word_info_form(const struct word_info *info, enum word_form form)
{
    return info->forms[info->forms[form].size ? form : FORM_HEADWORD];
}
