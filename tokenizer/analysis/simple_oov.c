#include "tokenizer/analysis/lattice.h"

void insert_simple_oov(struct lattice *lattice, const struct oov_table *table,
                       const struct input_text *input, uint32_t begin)
{
    /* Sudachi's settings for this word repeat the DEFAULT row of its unk.def. */
    uint32_t word = table->categories.items[0].words.first;
    uint32_t end = begin + 1;

    while (!input->characters.items[end].can_start_word)
        end++;
    lattice_insert(lattice, end, connect_oov_word(lattice, table, begin, word));
}
