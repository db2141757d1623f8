/* One thread checks its registers across calls and one sleeps. Answers each line with "alive". */
#include <pthread.h>
#include <stdatomic.h>

#include "program.h"

static atomic_long rounds;

OPAQUE long counted(long a, long b, long c, long d, long e, long f)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f;
}

static void *work(void *limit)
{
    for (long i = 0; i != (long)limit; i++) {
        CHECK(counted(i, i + 1, i + 2, i + 3, i + 4, i + 5) == 21 * i + 70);
        atomic_store_explicit(&rounds, i, memory_order_relaxed);
    }
    return NULL;
}

int main(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, work, (void *)-1L);
    for (int more = pause_at("ready"); more; more = pause_at("alive")) {
        for (long before = rounds; rounds == before;)
            CHECK(usleep(200) == 0);
    }
}
