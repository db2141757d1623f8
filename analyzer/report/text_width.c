#include "analyzer/report/text_width.h"

#include <string.h>
#include <sys/param.h>
#include <utf8proc.h>

#include "lib/base/memory.h"

#define ELLIPSIS "..."

/* Steps over one character and returns its width. */
static size_t step(const char **text)
{
    utf8proc_int32_t character;
    utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)*text, -1, &character);

    *text += MAX(size, 1);
    return size > 1 ? utf8proc_charwidth(character) : 1;
}

size_t text_width(const char *text)
{
    size_t width = 0;

    while (*text)
        width += step(&text);
    return width;
}

const char *text_within(const char *text, size_t width)
{
    for (const char *next = text; *next; text = next) {
        size_t taken = step(&next);

        if (taken > width)
            break;
        width -= taken;
    }
    return text;
}

char *text_fitted(const char *text, size_t width)
{
    size_t left = text_width(text);

    if (!width || left <= width)
        return copy_string(text);

    size_t room = MAX(width, NARROWEST_WIDTH) - strlen(ELLIPSIS), head_width = room / 2;
    const char *head_end = text_within(text, head_width), *tail = text;
    while (left > room - head_width)
        left -= step(&tail);
    return format_string("%.*s" ELLIPSIS "%s", (int)(head_end - text), text, tail);
}
