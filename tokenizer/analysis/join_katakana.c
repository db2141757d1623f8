/* A run of katakana that fell into unknown or very short words is more likely one unknown word. */
#include "tokenizer/analysis/path.h"

enum {
    SHORTEST_TRUSTED_WORD = 3
};

static bool is_doubtful(const struct path_word *word)
{
    return word->out_of_vocabulary || word->end - word->begin < SHORTEST_TRUSTED_WORD;
}

void join_katakana(struct path *path)
{
    const struct input_character *characters = path->input->characters.items;
    const struct path_word *words = path->words.items;
    struct path_editor editor = {0};

    for (size_t first = 0, end; first < path->words.count; first = end + 1) {
        bool doubtful = false;

        for (end = first; end < path->words.count && words[end].categories & CATEGORY_KATAKANA;
             end++)
            doubtful |= is_doubtful(&words[end]);
        while (first < end && characters[words[first].begin].categories & CATEGORY_NOOOVBOW)
            first++;
        if (!doubtful || end - first < 2)
            continue;

        struct path_word joined = path_joined_word(path, first, end);
        joined.info.part_of_speech = path->dictionary->grammar.katakana_part_of_speech;
        path_replace(path, &editor, first, end, &joined);
    }
    path_finish_editing(path, &editor);
}
