/* Where to cut a text that is too long to analyse at once. */
#include <string.h>

#include "tokenizer/kiri.h"

static const char *const sentence_ends[] = {"。", "｡", "！", "？", ". ", "! ", "? ", "\n", NULL};
static const char *const closers[] = {"」", "』", "）", "】", ")", "”", NULL};
static const char *const pauses[] = {"、", "，", "．", "　", " ", "\t", NULL};

/* The size of the mark that starts at `at` and ends within the limit, or 0. */
static size_t mark_at(const char *text, size_t at, const char *const *marks)
{
    for (; *marks; marks++) {
        size_t size = strlen(*marks);

        if (at + size <= KIRI_TEXT_LIMIT && memcmp(text + at, *marks, size) == 0)
            return size;
    }
    return 0;
}

static size_t end_of_last(const char *text, const char *const *marks)
{
    for (size_t at = KIRI_TEXT_LIMIT; at-- > 0;) {
        size_t size = mark_at(text, at, marks);

        if (size)
            return at + size;
    }
    return 0;
}

size_t kiri_piece_size(const char *text, size_t size)
{
    if (size <= KIRI_TEXT_LIMIT)
        return size;

    size_t end = end_of_last(text, sentence_ends);
    while (end && mark_at(text, end, closers))
        end += mark_at(text, end, closers);
    if (!end)
        end = end_of_last(text, pauses);
    if (end)
        return end;

    end = KIRI_TEXT_LIMIT;
    while (end > KIRI_TEXT_LIMIT - 3 && (text[end] & 0xc0) == 0x80)
        end--;
    return end;
}
