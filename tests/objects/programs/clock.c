/* Reads a clock that the vDSO serves, and then one that only the kernel does. */
#include <time.h>

static __attribute__((noinline)) void read_clock(clockid_t clock, long times)
{
    struct timespec now;

    while (times--)
        clock_gettime(clock, &now);
}

int main(void)
{
    read_clock(CLOCK_MONOTONIC_COARSE, 40000000);
    read_clock(CLOCK_PROCESS_CPUTIME_ID, 500000);
    return 0;
}
