/*
 * The words of the dictionary. A key in the trie leads to a run of entries; an entry is an index
 * into both the word parameters and the word id table; a word id leads to the word info.
 */
#pragma once

#include "tokenizer/dictionary/trie.h"
#include "tokenizer/dictionary/word_id_table.h"
#include "tokenizer/dictionary/word_info.h"
#include "tokenizer/dictionary/word_parameters.h"

struct lexicon {
    struct trie trie;
    ARRAY(struct word_parameters) parameters;
    struct word_id_table word_ids;
    struct word_info_table word_infos;
};

/* Trie nodes and word infos, which are most of the file, are checked as they are used instead. */
bool lexicon_is_sound(const struct lexicon *lexicon, const struct grammar *grammar);

/* The first entry of the key that ends at a node, or TRIE_NO_ENTRY. */
static inline uint32_t lexicon_first_entry(const struct lexicon *lexicon, uint32_t node)
{
    uint32_t entry = lexicon->trie.nodes.items[node].first_entry;

    return entry < lexicon->parameters.count ? entry : TRIE_NO_ENTRY;
}
