/* The cheapest path through the lattice, and the rewritings that turn its words into tokens. */
#pragma once

#include <obstack.h>

#include "tokenizer/analysis/lattice.h"
#include "tokenizer/analysis/numeric_parser.h"

struct path_word {
    struct word_info info;
    uint32_t begin, end; /* in characters of the input text */
    uint32_t categories; /* those that all its characters have */
    bool out_of_vocabulary;
};

typedef VECTOR(struct path_word) path_words;

struct path {
    const struct kiri_dictionary *dictionary;
    const struct input_text *input;
    path_words words;
    path_words spare; /* what split_words rewrites into */
    bool damaged;     /* some word's record could not be read */
    struct numeric_parser numeric_parser;
    struct obstack strings; /* the forms that are not in the dictionary */
    void *first_string;
};

void path_init(struct path *path, const struct kiri_dictionary *dictionary,
               const struct input_text *input);
void path_deinit(struct path *path);

/* Replaces the words by those of the lattice's cheapest path. */
void path_follow(struct path *path, const struct lattice *lattice);

/* The rewritings, in the order in which they apply. */
void join_numbers(struct path *path);
void join_katakana(struct path *path);
void split_words(struct path *path, enum word_list split);

void path_read_word(struct path *path, uint32_t word_id, struct word_info *info);

/* One word in the place of words [first, end), with their headwords joined and no other info. */
struct path_word path_joined_word(struct path *path, size_t first, size_t end);

/* One stored form of words [first, end), joined. */
struct kiri_string path_joined_form(struct path *path, size_t first, size_t end,
                                    enum word_form form);

/* Replaces runs of words in one sweep from left to right. Start it zeroed. */
struct path_editor {
    size_t read, written; /* the words from `read` on are untouched */
};

void path_replace(struct path *path, struct path_editor *editor, size_t first, size_t end,
                  const struct path_word *word);
void path_finish_editing(struct path *path, struct path_editor *editor);
