#include "tokenizer/dictionary/grammar.h"

bool grammar_is_sound(const struct grammar *grammar)
{
    size_t cells = (size_t)grammar->left_id_count * grammar->right_id_count;

    for (size_t i = 0; i < grammar->parts_of_speech.count; i++) {
        if (!span_fits(grammar->parts_of_speech.items[i], grammar->part_of_speech_text))
            return false;
    }
    return cells && grammar->connection_costs.count == cells &&
           grammar->numeral_part_of_speech < grammar->parts_of_speech.count &&
           grammar->katakana_part_of_speech < grammar->parts_of_speech.count;
}
