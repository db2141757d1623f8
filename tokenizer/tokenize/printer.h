/* Tokens in the layout of Sudachi's command: a token a line, tab-separated and unescaped. */
#pragma once

#include "lib/base/vector.h"
#include "tokenizer/kiri.h"

struct printer {
    bool all_fields;
    VECTOR(char) pending;
};

void printer_deinit(struct printer *printer);

void print_tokens(struct printer *printer, const struct kiri_tokenizer *tokenizer);
void print_end_of_text(struct printer *printer);

/* Writes what is pending to standard output. A failure is reported. */
bool printer_flush(struct printer *printer);
