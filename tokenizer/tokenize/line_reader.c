#include "tokenizer/tokenize/line_reader.h"

#include <string.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\ufeff"

enum {
    MARK_SIZE = sizeof(BYTE_ORDER_MARK) - 1
};

bool line_reader_next(struct line_reader *reader, struct piece *piece)
{
    const char *text = reader->buffer + reader->first, *end = reader->buffer + reader->end;

    if (!reader->lines_ended && !reader->inside_line && end - text >= MARK_SIZE &&
        memcmp(text, BYTE_ORDER_MARK, MARK_SIZE) == 0)
        text += MARK_SIZE;
    if (text == end)
        return false;

    const char *newline = memchr(text, '\n', end - text);
    size_t size = (newline ? newline : end) - text;
    if (size && text[size - 1] == '\r')
        size--;
    if (!newline && !reader->at_end && size <= KIRI_TEXT_LIMIT)
        return false;

    size_t piece_size = kiri_piece_size(text, size);
    *piece = (struct piece){{text, piece_size}, reader->lines_ended + 1, piece_size == size};
    reader->lines_ended += piece->ends_line;
    reader->inside_line = !piece->ends_line;
    reader->first = (!piece->ends_line ? text + piece_size
                     : newline         ? newline + 1
                                       : end) -
                    reader->buffer;
    return true;
}

bool line_reader_fill(struct line_reader *reader)
{
    reader->end -= reader->first;
    memmove(reader->buffer, reader->buffer + reader->first, reader->end);
    reader->first = 0;

    ssize_t size =
        read(reader->fd, reader->buffer + reader->end, sizeof(reader->buffer) - reader->end);
    if (size < 0)
        return false;
    reader->end += size;
    reader->at_end = !size;
    return true;
}
