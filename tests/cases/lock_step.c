/* brief runs in the first tenth of every 1/HZ (argument, default 999): 10% of the time. */
#include "spin.h"
#include <stdlib.h>
static inline __attribute__((always_inline)) void until(double end)
{
    while (seconds_on(CLOCK_MONOTONIC) < end)
        ;
}
NOINLINE void brief(double end)
{
    until(end);
}
NOINLINE void rest(double end)
{
    until(end);
}
int main(int argc, char **argv)
{
    double hz = argc > 1 ? atof(argv[1]) : 999, start = seconds_on(CLOCK_MONOTONIC);
    for (int i = 0; i < 5 * hz; i++) {
        brief(start + (i + 0.1) / hz);
        rest(start + (i + 1) / hz);
    }
}
