/* The forward pass: at each boundary that a path reaches, insert the words that start there. */
#include "tokenizer/analysis/lattice.h"

static void insert_known_words(struct lattice *lattice, const struct lexicon *lexicon,
                               const key_matches *matches, uint32_t begin)
{
    vector_each (match, matches) {
        uint32_t entry = match->first_entry;

        do
            lattice_insert(
                lattice, match->end,
                lattice_connect(lattice, begin, &lexicon->parameters.items[entry], entry));
        while (!lexicon->parameters.items[entry++].is_last);
    }
}

void viterbi_search(struct lattice *lattice, struct key_search *keys,
                    const struct kiri_dictionary *dictionary, const struct input_text *input)
{
    lattice_reset(lattice, input->characters.count);
    for (uint32_t begin = 0; begin < input->characters.count; begin++) {
        const key_matches *matches = &keys->starting_at[begin % KEY_SEARCH_WINDOW];

        if (begin % KEY_SEARCH_WINDOW == 0)
            key_search_window(keys, &dictionary->lexicon, input, begin);
        if (!lattice->ending_at.items[begin].count)
            continue;

        insert_known_words(lattice, &dictionary->lexicon, matches, begin);
        bool guessed = insert_mecab_oov(lattice, &dictionary->oov, input, begin, matches->count);
        if (!matches->count && !guessed)
            insert_simple_oov(lattice, &dictionary->oov, input, begin);
    }
}
