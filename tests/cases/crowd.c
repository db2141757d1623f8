/* 300 threads at once, each far shorter than a time slice: 75% under heavy, 25% under light. */
#include "spin.h"
#include <pthread.h>

enum {
    THREADS = 300
};

NOINLINE void *heavy(void *unused)
{
    SPIN(0.006);
    return unused;
}

NOINLINE void *light(void *unused)
{
    SPIN(0.002);
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, i % 2 ? heavy : light, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}
