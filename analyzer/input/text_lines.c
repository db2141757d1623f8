#include "analyzer/input/text_lines.h"

#include "lib/base/units.h"

enum {
    MAX_LINE_SIZE = 64 << 20
};

static bool read_line(struct text_lines *lines, struct error *error)
{
    int byte;

    lines->buffer.count = 0;
    lines->number++;
    while ((byte = getc_unlocked(lines->file)) != EOF && byte != '\n' && byte != '\r') {
        if (!byte)
            return fail(error,
                        "it has NUL bytes, so it is binary or UTF-16 rather than UTF-8 text");
        if (lines->buffer.count == MAX_LINE_SIZE)
            return fail(error, "line %zu is past the limit of %s", lines->number,
                        format_size(MAX_LINE_SIZE).text);
        vector_push(&lines->buffer, (char)byte);
    }
    if (byte == '\r' && (byte = getc_unlocked(lines->file)) != '\n')
        ungetc(byte, lines->file);
    vector_push(&lines->buffer, '\0');
    return !ferror(lines->file) || fail(error, "%m");
}

char *text_lines_next(struct text_lines *lines, struct error *error)
{
    if (!read_line(lines, error))
        return NULL;

    /* Files that were joined have a mark each. */
    char *line = lines->buffer.items;
    return starts_with(line, BYTE_ORDER_MARK) ? line + strlen(BYTE_ORDER_MARK) : line;
}

char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (char *end = text + strlen(text); end > text && strchr(BLANKS, end[-1]);)
        *--end = '\0';
    return text;
}

bool cut_ending(char *text, const char *ending)
{
    size_t length = strlen(text), size = strlen(ending);
    bool found = length >= size && strcmp(text + length - size, ending) == 0;

    if (found)
        text[length - size] = '\0';
    return found;
}
