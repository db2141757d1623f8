/* Main leaves after 1 s. Attach at 0.5 s for 4 s: early and late both appear. */
#include "spin.h"
#include <pthread.h>
#include <unistd.h>
NOINLINE void *early(void *unused)
{
    SPIN(8);
    return unused;
}
NOINLINE void *late(void *unused)
{
    SPIN(8);
    return unused;
}
int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, early, NULL);
    sleep(1);
    pthread_create(&thread, NULL, late, NULL);
    pthread_exit(NULL);
}
