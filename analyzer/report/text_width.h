/* Measures and shortens printable text in the columns of a monospaced font. */
#pragma once

#include <stddef.h>

#define ELLIPSIS "..."

enum {
    NARROWEST_WIDTH = 8 /* text is never shortened to less */
};

size_t text_width(const char *text);

/* The end of the longest start of `text` that takes at most `width` columns. */
const char *text_within(const char *text, size_t width);

/* The longest end of `text` that takes at most `width` columns. */
const char *text_last(const char *text, size_t width);

/* A copy of at most `width` columns, with its middle left out if need be. Width 0 is no limit. */
char *text_fitted(const char *text, size_t width);
