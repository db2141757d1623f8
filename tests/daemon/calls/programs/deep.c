/* Has more live stack than the daemon searches, though it touches little of it. */
#include <pthread.h>

#include "program.h"

enum {
    THREADS = 40,
    DEPTH = 7 << 20
};

ASSEMBLY_FUNCTION(two_steps, "xor %eax, %eax; add $7, %eax; ret");
ASSEMBLY_FUNCTION(one_step, "mov $7, %eax; ret");
int two_steps(void), one_step(void);

static pthread_barrier_t barrier;

static void *descend(void *unused)
{
    char room[DEPTH];

    pthread_barrier_wait(&barrier);
    CHECK(read(0, room, 0) == 0 && pause());
    return unused;
}

int main(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, DEPTH + (1 << 20));
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&thread, &attributes, descend, NULL) == 0);
    pthread_barrier_wait(&barrier);
    for (int more = pause_at("ready"); more; more = pause_at("alive"))
        CHECK(two_steps() == one_step());
}
