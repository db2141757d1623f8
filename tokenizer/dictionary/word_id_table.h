/*
 * Which word each entry of the lexicon is. Only the best path asks, so the ids are kept apart from
 * the parameters, which every candidate reads.
 */
#pragma once

#include "tokenizer/dictionary/format.h"

struct word_id_table {
    ARRAY(uint32_t) ids;
};

static inline uint32_t word_id_of_entry(const struct word_id_table *table, uint32_t entry)
{
    return table->ids.items[entry];
}
