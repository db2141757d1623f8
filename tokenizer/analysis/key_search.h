/*
 * Finds the dictionary's keys that start at each of a window of characters. Nearly every step in
 * the trie misses the cache, so the walks advance side by side and wait for memory together.
 */
#pragma once

#include "tokenizer/dictionary/lexicon.h"
#include "tokenizer/input/input_text.h"

enum {
    KEY_SEARCH_WINDOW = 64
};

struct key_match {
    uint32_t end;
    uint32_t first_entry;
};

typedef VECTOR(struct key_match) key_matches;

/* A zeroed one is empty. */
struct key_search {
    key_matches starting_at[KEY_SEARCH_WINDOW]; /* by position modulo the window, shortest first */
};

/* `first` is a multiple of the window. Keys that end where no word can start are left out. */
void key_search_window(struct key_search *search, const struct lexicon *lexicon,
                       const struct input_text *input, uint32_t first);
void key_search_deinit(struct key_search *search);
