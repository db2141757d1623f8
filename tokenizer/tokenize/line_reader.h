/*
 * Reads lines of any length in bounded memory, as pieces that the tokenizer accepts. Line ends (LF
 * or CRLF) and a leading byte-order mark are dropped.
 */
#pragma once

#include "tokenizer/kiri.h"

/* Start one zeroed but for `fd`. */
struct line_reader {
    int fd;
    size_t lines_ended;
    bool inside_line, at_end;
    size_t first, end; /* the unread part of the buffer */
    char buffer[2 * KIRI_TEXT_LIMIT];
};

struct piece {
    struct kiri_string text;
    size_t line;
    bool ends_line;
};

/* False when the buffer holds no more: fill it, unless the reader is at its end. */
bool line_reader_next(struct line_reader *reader, struct piece *piece);

/* Reads once, which may block. False, with errno, on failure. */
bool line_reader_fill(struct line_reader *reader);
