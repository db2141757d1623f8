/* Modes A and B: a compound is replaced by the parts that the dictionary lists for it. */
#include "tokenizer/analysis/path.h"

static size_t utf8_size(uint32_t code_point)
{
    return 1 + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
}

/* Each part covers as many bytes as its key has, and the last one whatever is left. */
static void append_parts(struct path *path, const struct path_word *compound, enum word_list split)
{
    const struct input_character *characters = path->input->characters.items;
    size_t count = compound->info.list_counts[split];
    size_t bytes_to_cover = 0;
    uint32_t at = compound->begin;

    for (size_t i = 0; i < count; i++) {
        struct path_word part = {.begin = at};

        path_read_word(path, compound->info.lists[split][i], &part.info);
        bytes_to_cover += part.info.key_size;
        while (at < compound->end && utf8_size(characters[at].code_point) <= bytes_to_cover)
            bytes_to_cover -= utf8_size(characters[at++].code_point);
        part.end = i + 1 < count ? at : compound->end;
        vector_push(&path->spare, part);
    }
}

void split_words(struct path *path, enum word_list split)
{
    path_words whole = path->words;

    path->spare.count = 0;
    vector_each (word, &whole) {
        if (word->info.list_counts[split] >= 2)
            append_parts(path, word, split);
        else
            vector_push(&path->spare, *word);
    }
    path->words = path->spare;
    path->spare = whole;
}
