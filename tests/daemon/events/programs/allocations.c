/*
 * Each function allocates 64 MiB, in its own way. Only leak, hand_over (half), grow (its last
 * size), map (half) and keep (after a realloc that fails) still hold any at the end.
 * With an argument, it says "ready" and does a round for each line.
 */
#include <assert.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline, noipa))
#define TOTAL (64 << 20)

static void *volatile sink;
static void *handed[TOTAL / 4096];
static volatile size_t too_much = SIZE_MAX / 2;

APART void churn(void)
{
    for (int i = 0; i < TOTAL / 32; i++)
        free(sink = malloc(32));
}

APART void huge(void)
{
    for (int i = 0; i < 4; i++)
        free(sink = malloc(TOTAL / 4));
}

APART void zeroed(void)
{
    for (int i = 0; i < TOTAL / 256; i++) {
        char *block = sink = calloc(8, 32);

        assert(!block[255]);
        block[255] = 1;
        free(block);
    }
}

APART void aligned(void)
{
    for (int i = 0; i < TOTAL / 1024; i++) {
        void *block;

        assert(posix_memalign(&block, i % 2 ? 8 : 256, 512) == 0);
        assert((uintptr_t)(sink = aligned_alloc(512, 512)) % 512 == 0);
        free(sink);
        free(block);
    }
}

APART void from_nothing(void)
{
    for (int i = 0; i < TOTAL / 128; i++) {
        sink = NULL;
        free(sink = realloc(sink, 128));
    }
}

APART void leak(void)
{
    for (int i = 0; i < TOTAL / 1024; i++)
        sink = malloc(1024);
}

APART void grow(void)
{
    char *block = malloc(1);

    *block = 7;
    for (size_t size = 1; size <= TOTAL / 2; size *= 2)
        assert(*(block = realloc(block, size)) == 7);
    sink = block;
}

APART void keep(void)
{
    sink = malloc(TOTAL);
    assert(!realloc(sink, too_much));
    errno = 0;
    assert(!malloc(too_much) && errno == ENOMEM && !calloc(too_much, 4));
}

APART void map(void)
{
    char *start = mmap(NULL, TOTAL, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    assert(munmap(start + TOTAL / 4, TOTAL / 2) == 0);
    sink = mmap(NULL, 8UL * TOTAL, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *free_every_other(void *unused)
{
    for (int i = 0; i < TOTAL / 4096; i += 2)
        free(handed[i]);
    return unused;
}

APART void hand_over(void)
{
    pthread_t thread;

    for (int i = 0; i < TOTAL / 4096; i++)
        handed[i] = malloc(4096);
    pthread_create(&thread, NULL, free_every_other, NULL);
    pthread_join(thread, NULL);
}

/* It also frees its copies of the parent's blocks, which the parent still has. */
APART void in_child(void)
{
    int status;

    if (fork() == 0) {
        for (int i = 1; i < TOTAL / 4096; i += 2)
            free(handed[i]);
        for (int i = 0; i < TOTAL / 64; i++)
            free(sink = malloc(64));
        _exit(0);
    }
    assert(wait(&status) > 0 && status == 0);
}

int main(int argc, char **argv)
{
    void (*const ways[])(void) = {churn, huge, zeroed, aligned,   from_nothing, leak,
                                  grow,  keep, map,    hand_over, in_child};
    void *older = malloc(TOTAL);

    (void)argv;
    for (puts("ready"), fflush(stdout); argc == 1 || getchar() == '\n'; fflush(stdout)) {
        free(older);
        older = NULL;
        for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++)
            ways[i]();
        puts("done");
        if (argc == 1)
            break;
    }
    return 0;
}
