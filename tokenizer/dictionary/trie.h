/*
 * The keys of the dictionary, as a double array that steps by whole characters: one load a
 * character where a trie of UTF-8 bytes needs three. Characters are numbered by their labels.
 */
#pragma once

#include "tokenizer/dictionary/format.h"

enum {
    TRIE_ROOT = 0,
    TRIE_NO_LABEL = 0, /* of a character that is in no key */
    TRIE_NO_ENTRY = 0,
};

#define TRIE_NO_PARENT UINT32_MAX

struct trie_node {
    uint32_t base; /* the child for a label is at base + label, modulo 2^32 */
    uint32_t parent;
    uint32_t first_entry; /* of the words whose key ends here */
};

struct trie {
    ARRAY(struct trie_node) nodes;
};

/* The child of a node, or TRIE_ROOT if there is none. */
static inline uint32_t trie_child(const struct trie *trie, uint32_t node, uint32_t label)
{
    uint32_t child = trie->nodes.items[node].base + label;

    return child < trie->nodes.count && trie->nodes.items[child].parent == node ? child : TRIE_ROOT;
}

static inline void trie_prefetch_child(const struct trie *trie, uint32_t node, uint32_t label)
{
    __builtin_prefetch(&trie->nodes.items[(uint32_t)(trie->nodes.items[node].base + label)]);
}
