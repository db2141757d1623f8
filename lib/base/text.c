#include "lib/base/text.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#include "lib/base/memory.h"

static bool is_printable(utf8proc_int32_t character)
{
    switch (utf8proc_category(character)) {
    case UTF8PROC_CATEGORY_CC:
    case UTF8PROC_CATEGORY_CF:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP:
        return false;
    default:
        return (character & 0xfffe) != 0xfffe; /* XML forbids these non-characters */
    }
}

char *text_escaped(const char *text, const char *also)
{
    size_t left = strlen(text);
    char *escaped = allocate(left + 1, 4), *end = escaped;

    while (left) {
        utf8proc_int32_t character;
        utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text, left, &character);

        if (size > 0 && is_printable(character) && !strchr(also, *text) &&
            strncmp(text, "\\x", 2) != 0) {
            end = mempcpy(end, text, size);
        } else {
            size = 1;
            end += sprintf(end, "\\x%02x", (unsigned char)*text);
        }
        text += size;
        left -= size;
    }
    return reallocate(escaped, end - escaped + 1, 1);
}

char *text_printable(const char *text)
{
    return text_escaped(text, "");
}

char *text_shell_word(const char *text)
{
    if (*text && !strpbrk(text, " \t\n!\"#$&'()*;<>?[\\]^`{|}~"))
        return copy_string(text);

    char *quoted = allocate(strlen(text) + 1, 4), *end = quoted;
    *end++ = '\'';
    for (; *text; text++)
        end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
    *end = '\'';
    return quoted;
}
