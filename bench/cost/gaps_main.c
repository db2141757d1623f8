/*
 * gaps FRAMES MILLISECONDS: reads the time stamp counter in a loop below so many 256-byte frames,
 * and prints the median interruption in microseconds. At 999 Hz most interruptions are samples.
 */
#include <stdio.h>
#include <stdlib.h>
#include <x86intrin.h>

#include "lib/base/clock.h"
#include "lib/base/vector.h"

enum {
    FRAME_SIZE = 240,
    SHORTEST_GAP = 3000, /* cycles; an interrupt takes longer, and a cache miss less */
    MAX_GAPS = 1 << 18,
};

static uint64_t gaps[MAX_GAPS];

static int compare_gaps(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

__attribute__((noinline)) static double median_gap(uint64_t duration)
{
    uint64_t began = monotonic_now(), first = __rdtsc(), previous = first;
    size_t count = 0;

    while (count < MAX_GAPS) {
        uint64_t now = __rdtsc();

        if (now - previous > SHORTEST_GAP) {
            gaps[count++] = now - previous;
            if (monotonic_now() - began > duration)
                break;
            now = __rdtsc();
        }
        previous = now;
    }

    double cycle = (double)(monotonic_now() - began) / (double)(__rdtsc() - first);
    qsort(gaps, count, sizeof(gaps[0]), compare_gaps);

    uint64_t median = gaps[count / 2];
    return cycle * (double)median / MICROSECOND;
}

__attribute__((noinline)) static double descend(long frames, uint64_t duration)
{
    volatile char frame[FRAME_SIZE] = {0};

    return (frames ? descend(frames - 1, duration) : median_gap(duration)) + frame[0];
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    printf("%.2f\n", descend(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10) * MILLISECOND));
    return 0;
}
