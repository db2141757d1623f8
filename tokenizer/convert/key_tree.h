/* A Sudachi dictionary's keys as a plain tree of characters: the step between the two tries. */
#pragma once

#include "tokenizer/convert/sudachi_file.h"

#define NO_WORDS UINT32_MAX

struct key_node {
    uint32_t code_point;
    struct span children;
    uint32_t words; /* where the key's ids are in Sudachi's word id table, or NO_WORDS */
};

/* The root comes first, and a node before its children. */
typedef VECTOR(struct key_node) key_tree;

bool key_tree_read(key_tree *tree, const struct sudachi_file *file, struct error *error);
