/* A native extension that works, and calls back. */
#include <time.h>

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int relay(void (*callback)(void), double seconds)
{
    for (double end = now() + seconds; now() < end;) {
        for (volatile int i = 0; i < 20000; i++)
            ;
    }
    callback();
    return 0;
}
