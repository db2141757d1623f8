#include "tokenizer/convert/draft.h"

/* Records share no text, so a small file could otherwise ask for a huge one. Real ones give 1/2. */
enum {
    GROWTH_LIMIT = 4
};

static bool same_bytes(struct cursor one, struct cursor other)
{
    return one.left == other.left && (!one.left || memcmp(one.next, other.next, one.left) == 0);
}

/* Writes a record into `bytes`. Its splits still hold Sudachi's word ids. */
static bool encode_word(text_buffer *bytes, const struct sudachi_word *word, struct error *error)
{
    struct word_record record = {.part_of_speech = word->part_of_speech,
                                 .key_size = word->key_size};

    vector_resize(bytes, sizeof(record));
    for (int list = 0; list < LIST_COUNT; list++) {
        record.list_counts[list] = word->lists[list].left / sizeof(uint32_t);
        vector_append(bytes, word->lists[list].next, word->lists[list].left);
    }
    for (int form = 0; form < FORM_COUNT; form++) {
        size_t first = bytes->count;

        /* Joined numbers concatenate the other forms, so those are kept even if redundant. */
        if (form == FORM_NORMALIZED && same_bytes(word->forms[form], word->forms[FORM_HEADWORD]))
            continue;
        if (!sudachi_append_utf8(bytes, word->forms[form]))
            return sudachi_damaged(error, "a word is not UTF-16");
        if (bytes->count - first > UINT16_MAX)
            return fail(error, "a word is longer than the limit of %d bytes", UINT16_MAX);
        record.form_sizes[form] = bytes->count - first;
    }
    memcpy(bytes->items, &record, sizeof(record));
    vector_resize(bytes, bytes->count + -bytes->count % sizeof(uint32_t));
    return true;
}

static bool add_word(struct draft *draft, const struct sudachi_file *source, uint32_t word_id,
                     text_buffer *bytes, struct error *error)
{
    struct sudachi_word word;

    if (!sudachi_read_word(source, word_id, &word))
        return sudachi_damaged(error, "cut short, or a word lies outside the file");
    if (word.part_of_speech >= source->part_of_speech_count)
        return sudachi_damaged(error, "a word has no part of speech");
    if (!encode_word(bytes, &word, error))
        return false;
    vector_append(&draft->word_infos, bytes->items, bytes->count / sizeof(uint32_t));
    if (draft->word_infos.count * sizeof(uint32_t) > GROWTH_LIMIT * source->whole.left)
        return fail(error, "its words unpack to over %d times its size", GROWTH_LIMIT);
    return true;
}

static bool renumber_splits(struct draft *draft, const number_list *new_ids, struct error *error)
{
    vector_each (word_id, new_ids) {
        uint32_t *cells = draft->word_infos.items + *word_id;
        struct word_record record;

        memcpy(&record, cells, sizeof(record));
        uint32_t *parts = cells + sizeof(record) / sizeof(*cells);
        for (int i = 0; i < record.list_counts[LIST_SPLIT_A] + record.list_counts[LIST_SPLIT_B];
             i++) {
            if (parts[i] >= new_ids->count)
                return sudachi_damaged(error, "a compound has a part that is no word");
            parts[i] = new_ids->items[parts[i]];
        }
    }
    return true;
}

bool draft_word_infos(struct draft *draft, const struct sudachi_file *source, number_list *new_ids,
                      struct error *error)
{
    text_buffer bytes = {0};
    bool good = true;

    for (uint32_t word_id = 0; good && word_id < source->word_count; word_id++) {
        vector_push(new_ids, draft->word_infos.count);
        good = add_word(draft, source, word_id, &bytes, error);
    }
    vector_deinit(&bytes);
    return good && renumber_splits(draft, new_ids, error);
}
