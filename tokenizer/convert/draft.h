/* A .kiri file in the making: one growing array a section, and the steps that fill them. */
#pragma once

#include "tokenizer/convert/definitions.h"
#include "tokenizer/convert/key_tree.h"
#include "tokenizer/dictionary/dictionary.h"

typedef VECTOR(uint32_t) number_list;

/* A zeroed one is empty. */
struct draft {
    struct file_header header;
    VECTOR(int16_t) connection_costs;
    VECTOR(struct span) parts_of_speech;
    text_buffer part_of_speech_text;
    VECTOR(struct trie_node) trie;
    VECTOR(struct word_parameters) word_parameters;
    number_list word_ids;
    number_list word_infos;
    number_list character_pages;
    VECTOR(struct character) characters;
    VECTOR(struct rewrite_rule) rewrite_rules;
    number_list rewrite_text;
    VECTOR(struct oov_category) oov_categories;
    VECTOR(struct oov_word) oov_words;

    /* What the steps hand on to each other. */
    number_list new_left_ids, new_right_ids;
    number_list trie_labels; /* by code point, up to the last that has one */
};

void draft_deinit(struct draft *draft);

/* The steps, in order. */
bool draft_grammar(struct draft *draft, const struct sudachi_file *source, struct error *error);
bool draft_lexicon(struct draft *draft, const struct sudachi_file *source, struct error *error);
bool draft_oov_table(struct draft *draft, const struct definitions *definitions,
                     struct error *error);
bool draft_character_table(struct draft *draft, const struct definitions *definitions,
                           struct error *error);

/* The whole file, which the caller frees. */
void *draft_assemble(const struct draft *draft, size_t *size);

/* Parts of draft_lexicon. The lists are indexed by Sudachi's word id, and by node of the tree. */
bool draft_word_infos(struct draft *draft, const struct sudachi_file *source, number_list *new_ids,
                      struct error *error);
void draft_trie(struct draft *draft, const key_tree *keys, const number_list *first_entries);

/* Part of draft_grammar. */
void draft_connections(struct draft *draft, const struct sudachi_file *source);

/* Turns Sudachi's connection ids into the draft's. False if the source has no such ids. */
bool draft_renumber_connections(const struct draft *draft, struct word_parameters *word);
