/* The parts of speech, and what it costs for one word to follow another. */
#pragma once

#include "tokenizer/dictionary/format.h"
#include "tokenizer/kiri.h"

/* The left and right id of a text's start and end. */
enum {
    BOUNDARY_CONNECTION_ID = 0
};

enum {
    PART_OF_SPEECH_FIELDS = 6
};

struct grammar {
    ARRAY(int16_t) connection_costs;
    ARRAY(struct span) parts_of_speech;
    ARRAY(char) part_of_speech_text;
    uint16_t left_id_count, right_id_count;
    uint16_t numeral_part_of_speech, katakana_part_of_speech;
};

bool grammar_is_sound(const struct grammar *grammar);

/* The costs of coming before a word with this left id, indexed by the earlier word's right id. */
static inline const int16_t *grammar_costs_before(const struct grammar *grammar, uint16_t left_id)
{
    return grammar->connection_costs.items + (size_t)left_id * grammar->right_id_count;
}

static inline struct kiri_string grammar_part_of_speech(const struct grammar *grammar, uint16_t id)
{
    struct span text = grammar->parts_of_speech.items[id];

    return (struct kiri_string){grammar->part_of_speech_text.items + text.first, text.count};
}
