/* Spends its time in main;outer;middle;inner;spin, where middle and spin are inlined. */
#include <stdlib.h>

#include "spin_inline.h"

volatile unsigned long sink;

static __attribute__((noinline)) void inner(unsigned long rounds)
{
    spin(rounds, &sink);
    sink++;
}

static inline __attribute__((always_inline)) void middle(unsigned long rounds)
{
    inner(rounds);
    sink++;
}

__attribute__((noinline)) void outer(unsigned long rounds)
{
    middle(rounds);
    sink++;
}

int main(int count, char **words)
{
    outer(count > 1 ? strtoul(words[1], NULL, 10) : 1);
    return 0;
}
