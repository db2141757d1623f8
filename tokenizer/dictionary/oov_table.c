#include "tokenizer/dictionary/oov_table.h"

bool oov_table_is_sound(const struct oov_table *table, const struct grammar *grammar)
{
    bool sound = table->categories.count == CATEGORY_COUNT &&
                 table->categories.items[0].words.count && table->words.count <= OOV_WORD_LIMIT;

    for (size_t i = 0; sound && i < CATEGORY_COUNT; i++) {
        const struct oov_category *category = &table->categories.items[i];

        sound = span_fits(category->words, table->words) && category->length <= OOV_LENGTH_LIMIT;
    }
    for (size_t i = 0; sound && i < table->words.count; i++) {
        const struct oov_word *word = &table->words.items[i];

        sound = word_parameters_fit(&word->parameters, grammar) &&
                word->part_of_speech < grammar->parts_of_speech.count;
    }
    return sound;
}
