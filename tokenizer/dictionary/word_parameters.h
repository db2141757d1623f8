/* All that the lattice needs to know about a word. */
#pragma once

#include "tokenizer/dictionary/grammar.h"

struct word_parameters {
    uint16_t left_id, right_id;
    int16_t cost;
    uint16_t is_last; /* of the entries that share its key */
};

static inline bool word_parameters_fit(const struct word_parameters *word,
                                       const struct grammar *grammar)
{
    return word->left_id < grammar->left_id_count && word->right_id < grammar->right_id_count;
}
