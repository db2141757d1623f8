/* The lines of a text file as users save it: with LF, CR LF or CR, and maybe a byte-order mark. */
#pragma once

#include <stdio.h>

#include "lib/base/error.h"
#include "lib/base/vector.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t"

struct text_lines {
    FILE *file;
    VECTOR(char) buffer;
    size_t number; /* of the line that was read last */
};

/* The next line, which lasts until the one after it; NULL on failure. The last one leaves feof. */
char *text_lines_next(struct text_lines *lines, struct error *error);

static inline void text_lines_deinit(struct text_lines *lines)
{
    vector_deinit(&lines->buffer);
}

/* Cuts blanks from the end, and returns the text after those at its start. */
char *trim(char *text);

/* Removes `ending` if the text has it. */
bool cut_ending(char *text, const char *ending);

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}
