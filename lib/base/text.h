/* Makes untrusted bytes safe to show, without making two different names look the same. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/*
 * A copy that is valid UTF-8 with no control, line-breaking or direction-changing characters.
 * Their bytes, and invalid ones, become \xNN; so does a backslash that precedes an x.
 */
char *text_printable(const char *text);

/* Likewise, and the ASCII characters in `also` are escaped too. */
char *text_escaped(const char *text, const char *also);

/* A copy that a shell reads as one word: quoted, unless that is needless. */
char *text_shell_word(const char *text);
