/*
 * A loaded .kiri file. The checksum catches damage; the checks of soundness keep every access in
 * bounds even in a file that was made to pass it.
 */
#pragma once

#include "tokenizer/dictionary/lexicon.h"
#include "tokenizer/dictionary/mapped_file.h"
#include "tokenizer/dictionary/oov_table.h"

struct kiri_dictionary {
    struct mapped_file file;
    struct grammar grammar;
    struct lexicon lexicon;
    struct character_table characters;
    struct oov_table oov;
};

/* Takes a zeroed dictionary, which needs dictionary_deinit whatever the outcome. */
bool dictionary_init(struct kiri_dictionary *dictionary, const char *name, struct error *error);
void dictionary_deinit(struct kiri_dictionary *dictionary);

/* Points a dictionary at the bytes of a file, which are 8-byte aligned and must outlive it. */
bool dictionary_load(struct kiri_dictionary *dictionary, const void *file, size_t size,
                     struct error *error);
