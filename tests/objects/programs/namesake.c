/*
 * Compiled several times, with another ENTRY and SECONDS each time, to give a program several
 * static functions called `work`. The one with -DMAIN calls `first` and `second`.
 */
#include "spin.h"

#include <stdlib.h>

#ifndef ENTRY
#define ENTRY first
#define SECONDS 0.1
#endif

void first(int), second(int);

/* An optimiser makes a copy for the constant argument, and moves the unlikely branch away. */
static NOINLINE void work(int fails, int times)
{
    if (fails)
        abort();
    SPIN(times * SECONDS);
}

void ENTRY(int fails)
{
    work(fails, 1);
    __asm__ volatile("");
}

#ifdef MAIN
int main(int count, char **words)
{
    first(count > 1);
    second(!words);
    return 0;
}
#endif
