/*
 * The text as it is analysed: normalised characters, each of which remembers where in the original
 * it came from. A token's surface is the original between the origins of its two boundaries, so
 * text that a pass deletes sticks to the token before it.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vector.h"
#include "tokenizer/dictionary/characters.h"

struct input_character {
    uint32_t code_point;
    uint32_t origin; /* byte offset in the original */
    uint32_t categories;
    uint32_t trie_label;
    uint32_t run; /* how many characters from here on share a category */
    bool can_start_word;
};

typedef VECTOR(struct input_character) input_characters;

struct input_text {
    /* Past the count lies the end: an item with no category or label, where a word may start. */
    input_characters characters;
    input_characters spare; /* what normalize rewrites into */
};

/* A zeroed input_text is empty. Fails on invalid UTF-8. */
bool input_text_build(struct input_text *input, const struct character_table *table,
                      const char *text, size_t size, struct error *error);
void input_text_deinit(struct input_text *input);

/* The passes of input_text_build, in order. */
void normalize(struct input_text *input, const struct character_table *table);
void join_prolonged_sound_marks(struct input_text *input, const struct character_table *table);
void remove_yomigana(struct input_text *input);
void mark_word_starts(struct input_text *input);
void measure_category_runs(struct input_text *input);

static inline struct input_character input_character_of(const struct character_table *table,
                                                        uint32_t code_point, uint32_t origin)
{
    const struct character *character = character_of(table, code_point);

    return (struct input_character){.code_point = code_point,
                                    .origin = origin,
                                    .categories = character->categories,
                                    .trie_label = character->trie_label};
}

/* Keeps the first `count` characters, and the end. */
static inline void input_text_truncate(struct input_text *input, size_t count)
{
    input->characters.items[count] = input->characters.items[input->characters.count];
    input->characters.count = count;
}
