/* すごーーい and すご〜〜い read as すごーい. A lone mark stays as it is. */
#include "tokenizer/input/input_text.h"

static bool is_mark(uint32_t code_point)
{
    return code_point == U'ー' || code_point == U'-' || code_point == U'⁓' || code_point == U'〜' ||
           code_point == U'〰';
}

void join_prolonged_sound_marks(struct input_text *input, const struct character_table *table)
{
    struct input_character *characters = input->characters.items;
    size_t kept = 0;

    for (size_t at = 0, count = input->characters.count; at < count;) {
        size_t marks = 0;

        while (is_mark(characters[at + marks].code_point))
            marks++;
        if (marks < 2) {
            characters[kept++] = characters[at++];
        } else {
            characters[kept++] = input_character_of(table, U'ー', characters[at].origin);
            at += marks;
        }
    }
    input_text_truncate(input, kept);
}
