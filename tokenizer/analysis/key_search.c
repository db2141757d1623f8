#include "tokenizer/analysis/key_search.h"

struct walk {
    uint32_t begin;
    uint32_t node;
};

void key_search_window(struct key_search *search, const struct lexicon *lexicon,
                       const struct input_text *input, uint32_t first)
{
    const struct input_character *characters = input->characters.items;
    const struct trie *trie = &lexicon->trie;
    struct walk walks[KEY_SEARCH_WINDOW];
    size_t count = 0;

    for (; count < KEY_SEARCH_WINDOW && first + count < input->characters.count; count++) {
        walks[count] = (struct walk){first + count, TRIE_ROOT};
        search->starting_at[count].count = 0;
    }
    for (uint32_t length = 1; count; length++) {
        size_t going_on = 0;

        for (size_t i = 0; i < count; i++) {
            uint32_t begin = walks[i].begin, end = begin + length;
            uint32_t node = trie_child(trie, walks[i].node, characters[end - 1].trie_label);
            if (node == TRIE_ROOT)
                continue;

            uint32_t entry = lexicon_first_entry(lexicon, node);
            if (entry != TRIE_NO_ENTRY && characters[end].can_start_word) {
                __builtin_prefetch(&lexicon->parameters.items[entry]);
                vector_push(&search->starting_at[begin - first], (struct key_match){end, entry});
            }
            if (end < input->characters.count) {
                trie_prefetch_child(trie, node, characters[end].trie_label);
                walks[going_on++] = (struct walk){begin, node};
            }
        }
        count = going_on;
    }
}

void key_search_deinit(struct key_search *search)
{
    for (size_t i = 0; i < KEY_SEARCH_WINDOW; i++)
        vector_deinit(&search->starting_at[i]);
}
