#include "tokenizer/analysis/lattice.h"

static void insert_guesses(struct lattice *lattice, const struct oov_table *table,
                           struct span words, uint32_t begin, uint32_t length)
{
    for (uint32_t word = words.first; word < words.first + words.count; word++)
        lattice_insert(lattice, begin, begin + length, &table->words.items[word].parameters,
                       word | WORD_IS_OOV);
}

bool insert_mecab_oov(struct lattice *lattice, const struct oov_table *table,
                      const struct input_text *input, uint32_t begin, bool has_known_word)
{
    const struct input_character *first = &input->characters.items[begin];
    bool inserted = false;

    if (first->categories & (CATEGORY_NOOOVBOW | CATEGORY_NOOOVBOW2))
        return false;
    for (uint32_t left = first->categories % (1 << CATEGORY_COUNT); left; left &= left - 1) {
        const struct oov_category *category = &table->categories.items[__builtin_ctz(left)];
        uint32_t longest = first->run;

        if (!category->words.count || (has_known_word && !category->invoke))
            continue;
        if (category->group)
            insert_guesses(lattice, table, category->words, begin, longest--);
        for (uint32_t length = 1; length <= category->length && length <= longest; length++)
            insert_guesses(lattice, table, category->words, begin, length);
        inserted |= category->group || category->length;
    }
    return inserted;
}
