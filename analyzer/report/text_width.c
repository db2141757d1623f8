#include "analyzer/report/text_width.h"

#include <string.h>
#include <sys/param.h>
#include <utf8proc.h>

#include "lib/base/memory.h"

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

const char *text_last(const char *text, size_t width)
{
    for (size_t left = text_width(text); left > width;)
        left -= step(&text);
    return text;
}

char *text_fitted(const char *text, size_t width)
{
    if (!width || text_width(text) <= width)
        return copy_string(text);

    size_t room = MAX(width, NARROWEST_WIDTH) - strlen(ELLIPSIS), head_width = room / 2;
    return format_string("%.*s" ELLIPSIS "%s", (int)(text_within(text, head_width) - text), text,
                         text_last(text, room - head_width));
}
