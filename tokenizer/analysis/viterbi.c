/* The forward pass: at each boundary that a path reaches, insert the words that start there. */
#include "tokenizer/analysis/lattice.h"

static bool insert_known_words(struct lattice *lattice, const struct lexicon *lexicon,
                               const struct input_text *input, uint32_t begin)
{
    const struct input_character *characters = input->characters.items;
    uint32_t node = TRIE_ROOT;
    bool inserted = false;

    for (uint32_t end = begin + 1; end <= input->characters.count; end++) {
        node = trie_child(&lexicon->trie, node, characters[end - 1].trie_label);
        if (node == TRIE_ROOT)
            break;

        uint32_t entry = lexicon_first_entry(lexicon, node);
        if (entry == TRIE_NO_ENTRY || !characters[end].can_start_word)
            continue;
        do
            lattice_insert(lattice, begin, end, &lexicon->parameters.items[entry], entry);
        while (!lexicon->parameters.items[entry++].is_last);
        inserted = true;
    }
    return inserted;
}

void viterbi_search(struct lattice *lattice, const struct kiri_dictionary *dictionary,
                    const struct input_text *input)
{
    lattice_reset(lattice, input->characters.count);
    for (uint32_t begin = 0; begin < input->characters.count; begin++) {
        if (!lattice->ending_at.items[begin].count)
            continue;

        bool known = insert_known_words(lattice, &dictionary->lexicon, input, begin);
        bool guessed = insert_mecab_oov(lattice, &dictionary->oov, input, begin, known);
        if (!known && !guessed)
            insert_simple_oov(lattice, &dictionary->oov, input, begin);
    }
}
