/* A short reading in brackets after a kanji is left out of the analysis: 徳島(とくしま)に */
#include "tokenizer/input/input_text.h"

enum {
    LONGEST_READING = 4
};

/* The length, with both brackets, of the yomigana that follows a character; or 0. */
static size_t yomigana_after(const struct input_character *character)
{
    const struct input_character *opening = character + 1, *next = opening + 1;

    if ((opening->code_point != U'(' && opening->code_point != U'（') ||
        !(character->categories & CATEGORY_KANJI))
        return 0;

    size_t kana = 0;
    while (kana < LONGEST_READING &&
           next[kana].categories & (CATEGORY_HIRAGANA | CATEGORY_KATAKANA))
        kana++;
    return kana && (next[kana].code_point == U')' || next[kana].code_point == U'）') ? kana + 2 : 0;
}

void remove_yomigana(struct input_text *input)
{
    struct input_character *characters = input->characters.items;
    size_t kept = 0;

    for (size_t at = 0, count = input->characters.count; at < count; at++) {
        characters[kept++] = characters[at];
        at += yomigana_after(&characters[at]);
    }
    input_text_truncate(input, kept);
}
