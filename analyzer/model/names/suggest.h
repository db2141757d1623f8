/* The names nearest to a pattern that matched nothing. */
#pragma once

#include <stddef.h>

enum {
    MAX_SUGGESTIONS = 3
};

struct suggestions {
    const char *pattern;
    size_t count;
    struct suggestion {
        const char *text;
        size_t distance;
    } nearest[MAX_SUGGESTIONS];
};

/* Offers `text`, which must outlive the suggestions, if `name` is near the pattern. */
void suggestions_offer(struct suggestions *suggestions, const char *name, const char *text);

/* "; did you mean a, b or c?", or "." if none was near. */
char *suggestions_ending(const struct suggestions *suggestions);
