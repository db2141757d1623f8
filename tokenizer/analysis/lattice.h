/*
 * The lattice holds every candidate word, filed under the boundary between characters where it
 * ends. A node is tied to its cheapest predecessor before it is inserted, so boundaries are filled
 * from left to right. Of equally cheap predecessors the one inserted first wins, which makes the
 * order of insertion part of the result.
 */
#pragma once

#include "tokenizer/analysis/key_search.h"
#include "tokenizer/dictionary/dictionary.h"

/* A node's word is an entry of the lexicon or, with this bit, the index of an OOV word. */
#define WORD_IS_OOV (UINT32_C(1) << 31)

struct lattice_node {
    int64_t total; /* the cost of the cheapest path up to and including this word */
    uint32_t word;
    uint32_t begin;
    uint32_t predecessor; /* its index among the nodes that end at `begin` */
    uint16_t right_id;
};

typedef VECTOR(struct lattice_node) lattice_nodes;

struct connection {
    int64_t total;
    uint32_t predecessor;
};

struct lattice {
    const struct grammar *grammar;
    VECTOR(lattice_nodes) ending_at; /* as many as the longest text so far needed */
};

void lattice_init(struct lattice *lattice, const struct grammar *grammar);
void lattice_deinit(struct lattice *lattice);

/* Leaves only the start of a text of `length` characters. */
void lattice_reset(struct lattice *lattice, size_t length);

/* The cheapest way to reach a word with this left id. Some node must end at the boundary. */
struct connection cheapest_connection(const struct lattice *lattice, uint32_t boundary,
                                      uint16_t left_id);

/* Ties a word to its cheapest predecessor. The node holds wherever the word ends. */
static inline struct lattice_node lattice_connect(const struct lattice *lattice, uint32_t begin,
                                                  const struct word_parameters *parameters,
                                                  uint32_t word)
{
    struct connection connection = cheapest_connection(lattice, begin, parameters->left_id);

    return (struct lattice_node){.total = connection.total + parameters->cost,
                                 .word = word,
                                 .begin = begin,
                                 .predecessor = connection.predecessor,
                                 .right_id = parameters->right_id};
}

static inline void lattice_insert(struct lattice *lattice, uint32_t end, struct lattice_node node)
{
    vector_push(&lattice->ending_at.items[end], node);
}

static inline struct lattice_node connect_oov_word(const struct lattice *lattice,
                                                   const struct oov_table *table, uint32_t begin,
                                                   uint32_t word)
{
    return lattice_connect(lattice, begin, &table->words.items[word].parameters,
                           word | WORD_IS_OOV);
}

/* Fills the lattice with the candidates of a text. Some path always reaches its end. */
void viterbi_search(struct lattice *lattice, struct key_search *keys,
                    const struct kiri_dictionary *dictionary, const struct input_text *input);

/* Guesses words from the run of each category that starts at `begin`. False if it made none. */
bool insert_mecab_oov(struct lattice *lattice, const struct oov_table *table,
                      const struct input_text *input, uint32_t begin, bool has_known_word);

/* The last resort: one word up to where the next can start. */
void insert_simple_oov(struct lattice *lattice, const struct oov_table *table,
                       const struct input_text *input, uint32_t begin);
