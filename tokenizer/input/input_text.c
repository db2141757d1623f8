#include "tokenizer/input/input_text.h"

#include <utf8proc.h>

static bool decode(struct input_text *input, const struct character_table *table, const char *text,
                   size_t size, struct error *error)
{
    struct input_character *characters = vector_reserve(&input->characters, size + 1);
    size_t count = 0;

    for (size_t offset = 0; offset < size;) {
        int32_t code_point;
        ssize_t width =
            utf8proc_iterate((const uint8_t *)text + offset, size - offset, &code_point);

        if (width < 0)
            return fail(error, "invalid UTF-8 (byte 0x%02x); convert the text with iconv",
                        (uint8_t)text[offset]);
        characters[count++] = input_character_of(table, code_point, offset);
        offset += width;
    }
    characters[count] = (struct input_character){.origin = size, .can_start_word = true};
    input->characters.count = count;
    return true;
}

bool input_text_build(struct input_text *input, const struct character_table *table,
                      const char *text, size_t size, struct error *error)
{
    if (!decode(input, table, text, size, error))
        return false;
    normalize(input, table);
    join_prolonged_sound_marks(input, table);
    remove_yomigana(input);
    mark_word_starts(input);
    measure_category_runs(input);
    return true;
}

void input_text_deinit(struct input_text *input)
{
    vector_deinit(&input->characters);
    vector_deinit(&input->spare);
}
