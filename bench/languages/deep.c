/* For each line, works 50 frames deep and prints the time that took. */
#include <stdio.h>
#include <time.h>

static volatile long sink;

__attribute__((noinline)) static void descend(int depth)
{
    long total = 0;

    if (depth)
        descend(depth - 1);
    for (long number = 0; number < (depth ? 0 : 5000000); number++)
        total = (total * 31 + number) % 1000003;
    sink = total;
}

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(void)
{
    while (getchar() != EOF) {
        double began = now();

        descend(50);
        printf("%f\n", now() - began);
        fflush(stdout);
    }
    return 0;
}
