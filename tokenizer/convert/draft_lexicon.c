#include "tokenizer/convert/draft.h"

/*
 * Words with one key and the same connection ids meet the same neighbours at the same costs, so
 * only the cheapest, and of those the first, can ever be on the best path.
 */
static bool is_outdone(const struct word_parameters *words, size_t count, size_t index)
{
    const struct word_parameters *word = &words[index];

    for (size_t i = 0; i < count; i++) {
        if (words[i].left_id == word->left_id && words[i].right_id == word->right_id &&
            (words[i].cost < word->cost || (words[i].cost == word->cost && i < index)))
            return true;
    }
    return false;
}

static bool add_entries(struct draft *draft, const struct sudachi_file *source,
                        const number_list *new_ids, struct cursor key_ids, struct error *error)
{
    struct word_parameters words[UINT8_MAX];
    uint32_t ids[UINT8_MAX];
    size_t count = key_ids.left / sizeof(uint32_t);

    if (!count)
        return sudachi_damaged(error, "a key has no words");
    for (size_t i = 0; i < count; i++) {
        ids[i] = cursor_integer(&key_ids, sizeof(uint32_t));
        if (!sudachi_read_parameters(source, ids[i], &words[i]) ||
            !draft_renumber_connections(draft, &words[i]))
            return sudachi_damaged(error, "a key leads to no word, or to one that cannot connect");
    }
    for (size_t i = 0; i < count; i++) {
        if (is_outdone(words, count, i))
            continue;
        vector_push(&draft->word_parameters, words[i]);
        vector_push(&draft->word_ids, new_ids->items[ids[i]]);
    }
    draft->word_parameters.items[draft->word_parameters.count - 1].is_last = true;
    return true;
}

static bool has_every_word(const struct sudachi_file *source, size_t words_seen,
                           struct error *error)
{
    struct word_parameters word;

    /* A negative left id marks a word that has no key, and is only ever a part of a compound. */
    for (uint32_t id = 0; sudachi_read_parameters(source, id, &word); id++)
        words_seen -= word.left_id <= INT16_MAX;
    return !words_seen || sudachi_damaged(error, "its keys and its words do not match");
}

static bool add_keys(struct draft *draft, const struct sudachi_file *source, const key_tree *keys,
                     const number_list *new_ids, number_list *first_entries, struct error *error)
{
    size_t words_seen = 0;

    /* No key leads to the entry numbered TRIE_NO_ENTRY. */
    vector_push(&draft->word_parameters, (struct word_parameters){.is_last = true});
    vector_push(&draft->word_ids, 0);
    vector_each (key, keys) {
        vector_push(first_entries,
                    key->words == NO_WORDS ? TRIE_NO_ENTRY : draft->word_parameters.count);
        if (key->words == NO_WORDS)
            continue;

        struct cursor table = source->word_id_table;
        cursor_take(&table, key->words);
        struct cursor key_ids = sudachi_take_ids(&table);
        words_seen += key_ids.left / sizeof(uint32_t);
        if (words_seen > source->word_count)
            return sudachi_damaged(error, "keys share words");
        if (!add_entries(draft, source, new_ids, key_ids, error))
            return false;
    }
    return has_every_word(source, words_seen, error);
}

bool draft_lexicon(struct draft *draft, const struct sudachi_file *source, struct error *error)
{
    number_list new_ids = {0}, first_entries = {0};
    key_tree keys = {0};
    bool good = draft_word_infos(draft, source, &new_ids, error) &&
                key_tree_read(&keys, source, error) &&
                add_keys(draft, source, &keys, &new_ids, &first_entries, error);

    if (good)
        draft_trie(draft, &keys, &first_entries);
    vector_deinit(&keys);
    vector_deinit(&first_entries);
    vector_deinit(&new_ids);
    return good;
}
