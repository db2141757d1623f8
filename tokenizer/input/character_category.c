/* What the categories of neighbouring characters say about where words start and end. */
#include "tokenizer/input/input_text.h"

void mark_word_starts(struct input_text *input)
{
    uint32_t previous = 0;
    bool after_joiner = false;

    vector_each (character, &input->characters) {
        uint32_t categories = character->categories;
        bool inside_spelled_word =
            categories & (CATEGORY_ALPHA | CATEGORY_GREEK | CATEGORY_CYRILLIC) &&
            categories & previous;

        character->can_start_word = !after_joiner && !inside_spelled_word &&
                                    !(categories & (CATEGORY_NOOOVBOW | CATEGORY_NOOOVBOW2));
        after_joiner = !after_joiner && categories & CATEGORY_NOOOVBOW2;
        previous = categories;
    }
}

void measure_category_runs(struct input_text *input)
{
    uint32_t shared = 0, run = 0;

    for (size_t at = input->characters.count; at-- > 0;) {
        struct input_character *character = &input->characters.items[at];
        uint32_t still_shared = shared & character->categories;

        character->run = run = still_shared ? run + 1 : 1;
        shared = still_shared ? still_shared : character->categories;
    }
}
