/* Times calls of small functions, to be run alone and under --table. */
#include <stdio.h>

#include "bench/tables/quartiles.h"
#include "lib/base/clock.h"

enum {
    CALLS = 10000,
    TEXTS = 1000,
};

long of_integers(long group, long key);
long of_many(long group, long key);
long of_text(const char *text);

__attribute__((noinline)) long of_integers(long group, long key)
{
    return 1000 * group + key;
}

__attribute__((noinline)) long of_many(long group, long key)
{
    return 2000 * group + key;
}

__attribute__((noinline)) long of_text(const char *text)
{
    return 1000L * *text;
}

static char texts[TEXTS][32];

static long call_with_integers(long call)
{
    return of_integers(call % 10, call % TEXTS);
}

static long call_with_many(long call)
{
    return of_many(call % 10, call % 500000);
}

static long call_with_text(long call)
{
    return of_text(texts[call % TEXTS]);
}

static void time_calls(const char *label, long (*make_call)(long))
{
    double times[ROUNDS];
    volatile long sum = 0;

    for (long round = 0; round < ROUNDS; round++) {
        uint64_t began = read_clock(CLOCK_THREAD_CPUTIME_ID);

        for (long call = 0; call < CALLS; call++)
            sum += make_call(round * CALLS + call);
        times[round] = (double)(read_clock(CLOCK_THREAD_CPUTIME_ID) - began) / CALLS;
    }
    print_quartiles(label, times);
}

int main(void)
{
    for (int i = 0; i < TEXTS; i++)
        snprintf(texts[i], sizeof(*texts), "the key with number %d", i);
    time_calls("two integers, 1,000 keys", call_with_integers);
    time_calls("two integers, 500,000 keys", call_with_many);
    time_calls("a string of 23 bytes", call_with_text);
}
