/* Times an intern table with and without its statistics, in turns, on keys like the daemon's. */
#include <stdio.h>

#include "bench/tables/quartiles.h"
#include "lib/base/clock.h"
#include "lib/base/intern.h"

enum {
    LOOKUPS = 1000000,
    KEYS = 10000,
};

typedef uint32_t interner(struct intern_table *, const void *, size_t, bool *);

interner uncounted_intern;

/* Nanoseconds a lookup. Exits unless the table counted `expected` lookups. */
static double time_lookups(interner *look_up, uint64_t expected)
{
    struct intern_table table = {0};
    uint64_t state = 1, began = read_clock(CLOCK_THREAD_CPUTIME_ID);

    for (int i = 0; i < LOOKUPS; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;

        uint64_t key[2] = {1, (state >> 33) % KEYS};
        look_up(&table, key, sizeof(key), NULL);
    }

    uint64_t elapsed = read_clock(CLOCK_THREAD_CPUTIME_ID) - began;
    if (table.statistics.lookups != expected) {
        fputs("the two tables do not differ in their counting\n", stderr);
        exit(EXIT_FAILURE);
    }
    intern_deinit(&table);
    return (double)elapsed / LOOKUPS;
}

int main(void)
{
    double counted[ROUNDS], uncounted[ROUNDS], difference[ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        counted[round] = time_lookups(intern, LOOKUPS);
        uncounted[round] = time_lookups(uncounted_intern, 0);
        difference[round] = counted[round] - uncounted[round];
    }
    print_quartiles("a lookup, counted", counted);
    print_quartiles("a lookup, not counted", uncounted);
    print_quartiles("the difference", difference);
}
