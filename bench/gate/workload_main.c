/*
 * gate-workload ROUNDS BITS SUSPECT does a fixed amount of work of several kinds, which a busy
 * machine slows by different factors. It takes turns among them ROUNDS times, `look_up` uses 2^BITS
 * entries of its table, and `suspect` does SUSPECT steps in all.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

enum {
    TABLE_SIZE = 1 << 20,
    SORTED = 1000,
};

static uint32_t table[TABLE_SIZE];
static volatile uint64_t sink;

static uint64_t scramble(uint64_t state)
{
    return (state ^ state >> 29) * 0x9e3779b97f4a7c15 + 1;
}

static NOINLINE void compute(long steps)
{
    uint64_t state = sink;

    while (steps--)
        state = scramble(state);
    sink = state;
}

static NOINLINE void look_up(long steps, uint64_t mask)
{
    uint64_t state = sink;

    while (steps--)
        state = scramble(state + table[state & mask]++);
    sink = state;
}

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static NOINLINE void sort(long steps)
{
    int numbers[SORTED];

    while (steps--) {
        for (int i = 0; i < SORTED; i++)
            numbers[i] = (uint16_t)(sink = scramble(sink));
        qsort(numbers, SORTED, sizeof(*numbers), compare);
    }
}

static NOINLINE void print(long steps)
{
    char text[64];

    while (steps--)
        sink += snprintf(text, sizeof(text), "%ld %g", steps, (double)steps / 7);
}

static NOINLINE void suspect(long steps)
{
    uint64_t state = sink | 1;

    while (steps--)
        state = state % 2 ? 3 * state + (uint64_t)steps : state / 2;
    sink = state;
}

int main(int count, char **words)
{
    long rounds = count == 4 ? strtol(words[1], NULL, 10) : 0;

    for (long round = 0; round < rounds; round++) {
        compute(60000000 / rounds);
        look_up(6000000 / rounds, ((1UL << strtoul(words[2], NULL, 10)) - 1) % TABLE_SIZE);
        suspect(strtol(words[3], NULL, 10) / rounds);
        sort(1600 / rounds);
        print(280000 / rounds);
    }
    return rounds > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
