/* Works quietly on one CPU until it gets a line. Then it moves, sorts, and works under 6 MiB of
 * stack. */
#define _GNU_SOURCE 1
#include "spin.h"

#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

static void move_to(int cpu)
{
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    sched_setaffinity(0, sizeof(cpus), &cpus);
}

NOINLINE static void moved(void)
{
    SPIN(0.5);
}

static int compare(const void *left, const void *right)
{
    SPIN(0.001);
    return memcmp(left, right, 1);
}

NOINLINE static int deep(int levels)
{
    volatile char frame[64 << 10];

    frame[0] = 1;
    if (levels)
        return deep(levels - 1) + frame[0];
    SPIN(1.5);
    return frame[0];
}

int main(void)
{
    char items[32] = "";

    move_to(0);
    while (poll(&(struct pollfd){0, .events = POLLIN}, 1, 5) == 0)
        SPIN(0.001);
    move_to(1);
    moved();
    qsort(items, sizeof(items), 1, compare);
    return !deep(96);
}
