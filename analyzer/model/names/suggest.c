#include "analyzer/model/names/suggest.h"

#include <ctype.h>
#include <stdint.h>
#include <sys/param.h>

#include "lib/base/vector.h"

enum {
    COMPARED_LENGTH = 200
};

/* The fewest edits that make the pattern a part of the name, ignoring case and wildcards. */
static size_t edits_to_contain(const char *pattern, const char *name, size_t *letters)
{
    size_t length = strnlen(name, COMPARED_LENGTH), costs[COMPARED_LENGTH + 1] = {0};
    size_t fewest = SIZE_MAX;

    for (*letters = 0; *pattern && *letters < COMPARED_LENGTH; pattern++) {
        if (*pattern == '*' || *pattern == '?')
            continue;

        size_t diagonal = costs[0];
        costs[0] = ++*letters;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (tolower((unsigned char)*pattern) !=
                                          tolower((unsigned char)name[i - 1]));

            diagonal = costs[i];
            costs[i] = MIN(replaced, 1 + MIN(costs[i], costs[i - 1]));
        }
    }
    for (size_t i = 0; i <= length; i++)
        fewest = MIN(fewest, costs[i]);
    return fewest;
}

void suggestions_offer(struct suggestions *suggestions, const char *name, const char *text)
{
    size_t letters, edits = edits_to_contain(suggestions->pattern, name, &letters);

    if (edits > MAX(1, letters / 3) || edits >= letters)
        return;

    struct suggestion *nearest = suggestions->nearest;
    struct suggestion offered = {text, edits * COMPARED_LENGTH + strnlen(name, COMPARED_LENGTH)};
    for (size_t i = 0; i < suggestions->count; i++) {
        if (strcmp(nearest[i].text, text) == 0)
            return;
    }
    for (size_t i = 0; i < suggestions->count; i++) {
        if (offered.distance < nearest[i].distance) {
            struct suggestion displaced = nearest[i];

            nearest[i] = offered;
            offered = displaced;
        }
    }
    if (suggestions->count < MAX_SUGGESTIONS)
        nearest[suggestions->count++] = offered;
}

char *suggestions_ending(const struct suggestions *suggestions)
{
    const struct suggestion *nearest = suggestions->nearest;

    switch (suggestions->count) {
    case 0:
        return copy_string(".");
    case 1:
        return format_string("; did you mean %s?", nearest[0].text);
    case 2:
        return format_string("; did you mean %s or %s?", nearest[0].text, nearest[1].text);
    default:
        return format_string("; did you mean %s, %s or %s?", nearest[0].text, nearest[1].text,
                             nearest[2].text);
    }
}
