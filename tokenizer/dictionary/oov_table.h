/* How to guess at words that are out of the vocabulary (OOV), by category: char.def and unk.def. */
#pragma once

#include "tokenizer/dictionary/characters.h"
#include "tokenizer/dictionary/word_parameters.h"

enum {
    OOV_LENGTH_LIMIT = 32,
    OOV_WORD_LIMIT = 256,
};

struct oov_category {
    struct span words;
    uint8_t invoke;  /* guess even where the dictionary has a word */
    uint8_t group;   /* guess the whole run of this category */
    uint16_t length; /* and the first 1 to `length` characters of it */
};

struct oov_word {
    struct word_parameters parameters;
    uint32_t part_of_speech;
};

struct oov_table {
    ARRAY(struct oov_category) categories; /* by bit number; DEFAULT is first and has a word */
    ARRAY(struct oov_word) words;
};

bool oov_table_is_sound(const struct oov_table *table, const struct grammar *grammar);
