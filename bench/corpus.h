/* The texts of a benchmark: the lines of a file, or a JSON array as gen-corpus writes it. */
#pragma once

#include <jansson.h>

#include "lib/base/error.h"
#include "lib/base/vector.h"
#include "tokenizer/kiri.h"

struct corpus {
    json_t *document;
    VECTOR(struct kiri_string) texts;
    size_t characters;
};

/* Takes a zeroed corpus, and keeps the first `limit` texts. `name` is a path, "short" or "long". */
bool corpus_init(struct corpus *corpus, const char *name, size_t limit, struct error *error);
void corpus_deinit(struct corpus *corpus);
