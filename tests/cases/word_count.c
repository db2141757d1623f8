/* Counts 200,000 words of 2,000 kinds. It searches all the words seen so far for each one, so
 * same_word is called too often; -DLISTS=1024 spreads them over lists, which mends that.
 * checksum is the other kind of cost: a slow body, called once a page. */
#include "spin.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifndef LISTS
#define LISTS 1
#endif
#define OPAQUE __attribute__((noipa))
struct word {
    char text[16];
    long count;
    struct word *next;
};
static struct word *lists[LISTS];
OPAQUE int same_word(const struct word *word, const char *text)
{
    return strcmp(word->text, text) == 0;
}
OPAQUE struct word *find_word(const char *text)
{
    unsigned hash = 0;
    for (const char *letter = text; *letter; letter++)
        hash = hash * 31 + *letter;
    struct word **place = &lists[hash % LISTS];
    while (*place && !same_word(*place, text))
        place = &(*place)->next;
    if (!*place && (*place = calloc(1, sizeof(**place))))
        snprintf((*place)->text, sizeof((*place)->text), "%s", text);
    return *place;
}
OPAQUE void count_page(void)
{
    for (int i = 0; i < 2000; i++) {
        char text[16];
        snprintf(text, sizeof(text), "w%d", i * 7 % 2000);
        find_word(text)->count++;
    }
}
OPAQUE void checksum(void)
{
    SPIN(0.003);
}
int main(void)
{
    for (int page = 0; page < 100; page++) {
        count_page();
        checksum();
    }
    printf("%ld\n", find_word("w0")->count);
}
