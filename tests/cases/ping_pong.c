/*
 * Two threads hand a byte back and forth as fast as they can, and now and then one of them sleeps.
 * Prints the wall time of the run, the part of it under nap, and the number of hand-overs.
 */
#include "spin.h"
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

static int there[2], back[2];

static void *echo(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
        continue;
    return unused;
}

NOINLINE long volley(double seconds)
{
    long turns = 0;
    char byte = 0;

    for (double end = seconds_on(CLOCK_MONOTONIC) + seconds; seconds_on(CLOCK_MONOTONIC) < end;)
        turns += write(there[1], &byte, 1) + read(back[0], &byte, 1);
    return turns;
}

NOINLINE double nap(void)
{
    double start = seconds_on(CLOCK_MONOTONIC);

    usleep(100000);
    return seconds_on(CLOCK_MONOTONIC) - start;
}

int main(void)
{
    double start = seconds_on(CLOCK_MONOTONIC), napped = 0;
    cpu_set_t one_cpu = {0};
    pthread_t thread;
    long turns = 0;

    CPU_SET(sched_getcpu(), &one_cpu);
    if (sched_setaffinity(0, sizeof(one_cpu), &one_cpu) || pipe(there) || pipe(back))
        return 1;
    pthread_create(&thread, NULL, echo, NULL);
    for (int round = 0; round < 10; round++) {
        turns += volley(0.2);
        napped += nap();
    }
    close(there[1]);
    pthread_join(thread, NULL);
    printf("%f %f %ld\n", seconds_on(CLOCK_MONOTONIC) - start, napped, turns);
}
