/* The three resource files that Sudachi keeps outside its dictionaries, parsed. */
#pragma once

#include <stdio.h>

#include "lib/base/error.h"
#include "lib/base/vector.h"
#include "tokenizer/dictionary/oov_table.h"

struct category_range {
    uint32_t first, last;
    uint32_t categories;
};

struct unknown_word {
    int category; /* its bit number */
    struct word_parameters parameters;
    char *part_of_speech;
};

struct short_text {
    uint32_t length;
    int32_t code_points[REWRITE_LENGTH_LIMIT];
};

struct replacement {
    struct short_text key, result;
};

/* A zeroed one is empty. */
struct definitions {
    VECTOR(struct category_range) ranges;
    struct oov_category oov_categories[CATEGORY_COUNT]; /* with no words yet */
    uint32_t defined_categories;
    VECTOR(struct unknown_word) unknown_words;
    VECTOR(uint32_t) exempt_from_nfkc;
    VECTOR(struct replacement) replacements;
};

/* In the order in which they must be read. */
enum definition_file {
    CHAR_DEF,
    UNK_DEF,
    REWRITE_DEF,
    DEFINITION_FILE_COUNT
};

bool definitions_read_folder(struct definitions *definitions, const char *folder,
                             struct error *error);
bool definitions_read(struct definitions *definitions, enum definition_file kind, FILE *file,
                      struct error *error);
void definitions_deinit(struct definitions *definitions);
