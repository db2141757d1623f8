/* Burns CPU time in the calling function, so that a case's true profile is known. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <time.h>

#define NOINLINE __attribute__((noinline))

static inline __attribute__((always_inline)) double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

#define SPIN(seconds)                                                                              \
    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + (seconds);                             \
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)                                               \
        for (volatile int turn = 0; turn < 200000; turn++)
