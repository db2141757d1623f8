#include "tokenizer/tokenize/printer.h"

#include <inttypes.h>
#include <stdio.h>

#include "tokenizer/command_line.h"

#define LITERAL(text) ((struct kiri_string){text, sizeof(text) - 1})

void printer_deinit(struct printer *printer)
{
    vector_deinit(&printer->pending);
}

static void print_field(struct printer *printer, struct kiri_string field, char terminator)
{
    vector_append(&printer->pending, field.bytes, field.size);
    vector_push(&printer->pending, terminator);
}

static void print_synonym_groups(struct printer *printer, const struct kiri_token *token,
                                 char terminator)
{
    vector_push(&printer->pending, '[');
    for (size_t i = 0; i < token->synonym_group_count; i++) {
        char text[16];
        int size =
            snprintf(text, sizeof(text), "%s%" PRIu32, i ? "," : "", token->synonym_groups[i]);

        vector_append(&printer->pending, text, size);
    }
    print_field(printer, LITERAL("]"), terminator);
}

void print_tokens(struct printer *printer, const struct kiri_tokenizer *tokenizer)
{
    for (size_t i = 0, count = kiri_token_count(tokenizer); i < count; i++) {
        const struct kiri_token *token = kiri_token_at(tokenizer, i);

        print_field(printer, token->surface, '\t');
        print_field(printer, token->part_of_speech, '\t');
        print_field(printer, token->normalized_form, printer->all_fields ? '\t' : '\n');
        if (!printer->all_fields)
            continue;
        print_field(printer, token->dictionary_form, '\t');
        print_field(printer, token->reading, '\t');
        /* Sudachi's column for the dictionary's number: only the system dictionary, 0, is known. */
        print_field(printer, token->out_of_vocabulary ? LITERAL("-1") : LITERAL("0"), '\t');
        print_synonym_groups(printer, token, token->out_of_vocabulary ? '\t' : '\n');
        if (token->out_of_vocabulary)
            print_field(printer, LITERAL("(OOV)"), '\n');
    }
}

void print_end_of_text(struct printer *printer)
{
    print_field(printer, LITERAL("EOS"), '\n');
}

bool printer_flush(struct printer *printer)
{
    if (printer->pending.count)
        fwrite(printer->pending.items, 1, printer->pending.count, stdout);
    printer->pending.count = 0;
    return flush_standard_output();
}
