/* The parts of speech and connection costs, and unk.def's words, which refer to both. */
#include "tokenizer/convert/draft.h"

static bool find_part_of_speech(const struct draft *draft, const char *name, uint16_t *id,
                                struct error *error)
{
    vector_each (text, &draft->parts_of_speech) {
        *id = text - draft->parts_of_speech.items;
        if (text->count == strlen(name) &&
            memcmp(draft->part_of_speech_text.items + text->first, name, text->count) == 0)
            return true;
    }
    return fail(error, "it lacks the part of speech %s", name);
}

bool draft_grammar(struct draft *draft, const struct sudachi_file *source, struct error *error)
{
    struct cursor fields = source->parts_of_speech;
    text_buffer *text = &draft->part_of_speech_text;

    for (int id = 0; id < source->part_of_speech_count; id++) {
        size_t first = text->count;

        for (int field = 0; field < PART_OF_SPEECH_FIELDS; field++) {
            if (field)
                vector_push(text, ',');
            if (!sudachi_append_utf8(text, sudachi_take_string(&fields)))
                return sudachi_damaged(error, "a part of speech is not UTF-16");
        }
        vector_push(&draft->parts_of_speech, (struct span){first, text->count - first});
    }

    draft_connections(draft, source);

    return find_part_of_speech(draft, "名詞,数詞,*,*,*,*", &draft->header.numeral_part_of_speech,
                               error) &&
           find_part_of_speech(draft, "名詞,普通名詞,一般,*,*,*",
                               &draft->header.katakana_part_of_speech, error);
}

static bool add_oov_word(struct draft *draft, const struct unknown_word *word, struct error *error)
{
    struct word_parameters parameters = word->parameters;
    uint16_t part_of_speech;

    if (!find_part_of_speech(draft, word->part_of_speech, &part_of_speech, error))
        return fail(error, "%s, which unk.def uses", error->message);
    if (!draft_renumber_connections(draft, &parameters))
        return fail(error, "it lacks the connection ids %d,%d, which unk.def uses",
                    word->parameters.left_id, word->parameters.right_id);
    vector_push(&draft->oov_words, (struct oov_word){parameters, part_of_speech});
    return true;
}

bool draft_oov_table(struct draft *draft, const struct definitions *definitions,
                     struct error *error)
{
    for (int bit = 0; bit < CATEGORY_COUNT; bit++) {
        struct oov_category category = definitions->oov_categories[bit];

        category.words.first = draft->oov_words.count;
        vector_each (word, &definitions->unknown_words) {
            if (word->category == bit && !add_oov_word(draft, word, error))
                return false;
        }
        category.words.count = draft->oov_words.count - category.words.first;
        vector_push(&draft->oov_categories, category);
    }
    return draft->oov_categories.items[0].words.count || fail(error, "unk.def has no DEFAULT row");
}
