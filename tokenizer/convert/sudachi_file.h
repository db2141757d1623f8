/*
 * Reads a system dictionary in Sudachi's classic ("V0") format, in place. Its sections are packed
 * with no alignment, its strings are UTF-16, and it has no checksum.
 */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/error.h"
#include "lib/base/vector.h"
#include "tokenizer/dictionary/word_info.h"
#include "tokenizer/dictionary/word_parameters.h"

typedef VECTOR(char) text_buffer;

struct sudachi_file {
    struct cursor whole;
    bool has_synonyms;
    uint16_t part_of_speech_count, left_id_count, right_id_count;
    uint32_t word_count;
    struct cursor parts_of_speech, connection_costs, trie, word_id_table;
    struct cursor word_parameters, word_info_positions;
};

struct sudachi_word {
    struct cursor forms[FORM_COUNT]; /* UTF-16; the dictionary form is another word's headword */
    struct cursor lists[LIST_COUNT]; /* 32-bit ids */
    uint16_t part_of_speech, key_size;
};

bool sudachi_file_init(struct sudachi_file *file, const void *bytes, size_t size,
                       struct error *error);

/* Reports that the source is damaged, and yields false. */
bool sudachi_damaged(struct error *error, const char *cause);

/* Each takes one item from a cursor. */
struct cursor sudachi_take_string(struct cursor *cursor);
struct cursor sudachi_take_ids(struct cursor *cursor);

/* False if the string is not UTF-16. */
bool sudachi_append_utf8(text_buffer *text, struct cursor string);

/* Both are false if there is no such word, or it does not lie within the file. */
bool sudachi_read_parameters(const struct sudachi_file *file, uint32_t word_id,
                             struct word_parameters *parameters);
bool sudachi_read_word(const struct sudachi_file *file, uint32_t word_id,
                       struct sudachi_word *word);
