#include <sys/param.h>

#include "tokenizer/analysis/lattice.h"

/* Each of the category's words is guessed for its whole run, and for the first few characters. */
static void insert_guesses(struct lattice *lattice, const struct oov_table *table,
                           const struct oov_category *category, uint32_t begin, uint32_t run)
{
    uint32_t longest_prefix = MIN(category->length, category->group ? run - 1 : run);
    struct span words = category->words;

    for (uint32_t word = words.first; word < words.first + words.count; word++) {
        struct lattice_node node = connect_oov_word(lattice, table, begin, word);

        if (category->group)
            lattice_insert(lattice, begin + run, node);
        for (uint32_t length = 1; length <= longest_prefix; length++)
            lattice_insert(lattice, begin + length, node);
    }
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

        if (!category->words.count || (has_known_word && !category->invoke))
            continue;
        insert_guesses(lattice, table, category, begin, first->run);
        inserted |= category->group || category->length;
    }
    return inserted;
}
