/*
 * Calls a function that reads every flag, by each way through its stub: from the thread that comes
 * first, from heirs to its thread pointer, from their forked children and from another thread.
 * Prints how often they all called it.
 */
#include <pthread.h>
#include <sys/wait.h>

#include "program.h"

enum {
    STATUS_FLAGS = 0x8d5,
    TURNS = 4,
    CALLS = 1 << 18,
};

/* Returns the flags, mixed with rax. */
ASSEMBLY_FUNCTION(counted, "pushfq; .cfi_adjust_cfa_offset 8; pop %rcx; .cfi_adjust_cfa_offset -8;"
                           "xor %rcx, %rax; ret");
ASSEMBLY_FUNCTION(with_flags, "push %rdi; .cfi_adjust_cfa_offset 8; popfq;"
                              ".cfi_adjust_cfa_offset -8; mov %rsi, %rax; call counted; ret");
long with_flags(long flags, long rax);

static pthread_barrier_t barrier;

static void *call(void *unused)
{
    for (long i = 0; i < CALLS; i++) {
        long flags = i & STATUS_FLAGS, rax = i * 0x100010011;
        long seen = with_flags(flags, rax) ^ rax;

        CHECK((seen & STATUS_FLAGS) == flags && seen >> 12 == 0);
    }
    return unused;
}

static void *take_turn(void *unused)
{
    pthread_t thread;
    int status;

    call(NULL);

    pid_t child = fork();
    if (!child) {
        CHECK(pthread_create(&thread, NULL, call, NULL) == 0);
        call(NULL);
        _exit(pthread_join(thread, NULL));
    }
    pthread_barrier_wait(&barrier);
    call(NULL);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    return unused;
}

int main(void)
{
    pthread_t threads[TURNS];

    pthread_barrier_init(&barrier, NULL, 2);
    pause_at("ready");
    for (int i = 0; i < TURNS; i++) {
        CHECK(pthread_create(&threads[i], NULL, take_turn, NULL) == 0);
        CHECK(threads[i] == threads[0]); /* the C library reuses the stack, and so the pointer */
        pthread_barrier_wait(&barrier);
        call(NULL);
        pthread_join(threads[i], NULL);
    }
    dprintf(1, "%d\n", 5 * TURNS * CALLS);
}
