/* What is known of each code point: char.def, rewrite.def and Unicode, worked out in advance. */
#pragma once

#include <stdbool.h>

#include "tokenizer/dictionary/format.h"

enum {
    CODE_POINT_COUNT = 0x110000,
    CHARACTER_PAGE_SIZE = 256,
    CHARACTER_PAGE_COUNT = CODE_POINT_COUNT / CHARACTER_PAGE_SIZE,
    REWRITE_LENGTH_LIMIT = 32, /* characters in a rule's key or result */
};

/* Bits of a set of categories. The first CATEGORY_COUNT can have out-of-vocabulary words. */
enum category {
    CATEGORY_DEFAULT = 1 << 0,
    CATEGORY_KANJI = 1 << 2,
    CATEGORY_NUMERIC = 1 << 4,
    CATEGORY_ALPHA = 1 << 5,
    CATEGORY_HIRAGANA = 1 << 6,
    CATEGORY_KATAKANA = 1 << 7,
    CATEGORY_KANJINUMERIC = 1 << 8,
    CATEGORY_GREEK = 1 << 9,
    CATEGORY_CYRILLIC = 1 << 10,
    CATEGORY_NOOOVBOW = 1 << 16,  /* no word begins with this character */
    CATEGORY_NOOOVBOW2 = 1 << 17, /* nor with the next */
};

enum {
    CATEGORY_COUNT = 15
};

enum rewrite_flag {
    REWRITE_WHOLE_KEY = 1 << 0,     /* the character by itself is a rule's key */
    REWRITE_SECOND_IN_KEY = 1 << 1, /* it is the second character of some key */
};

struct character {
    uint32_t categories;
    uint32_t trie_label;
    uint16_t first_rule; /* of those whose key starts with it, longest first */
    uint8_t rule_count;
    uint8_t rewrite_flags;
};

/* Both are code points of the rewrite text. */
struct rewrite_rule {
    struct span key, result;
};

struct character_table {
    ARRAY(uint32_t) pages; /* the index in `characters` of each page's first code point */
    ARRAY(struct character) characters;
    ARRAY(struct rewrite_rule) rules;
    ARRAY(uint32_t) rewrite_text;
};

bool character_table_is_sound(const struct character_table *table);

static inline const struct character *character_of(const struct character_table *table,
                                                   uint32_t code_point)
{
    uint32_t page = table->pages.items[code_point / CHARACTER_PAGE_SIZE];

    return &table->characters.items[page + code_point % CHARACTER_PAGE_SIZE];
}
