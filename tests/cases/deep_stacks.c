/*
 * deep_stacks HOME KIB FRAME ACTIVITY: by turns, for 3 s in all, runs `shallow` and under KIB of
 * stack `deep`. Frames are "small" or "large". ACTIVITY is "spin" or "nap". HOME is where the stack
 * is: "main", "thread", "fiber", or "fork" for the child of a thread.
 */
#include "spin.h"
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static size_t depth;
static bool has_small_frames, naps;
static char *top;

static inline __attribute__((always_inline)) void pass_time(void)
{
    double end = seconds_on(CLOCK_MONOTONIC) + 0.5;

    while (naps && seconds_on(CLOCK_MONOTONIC) < end)
        usleep(2000);
    if (!naps)
        SPIN(0.5);
}

__attribute__((noipa)) void shallow(void)
{
    pass_time();
}

__attribute__((noipa)) void deep(void)
{
    pass_time();
}

/* Most of its pages are never touched. */
NOINLINE int large_frame(void)
{
    volatile char frame[20000];

    frame[0] = 0;
    (size_t)(top - frame) < depth ? large_frame() : deep();
    return frame[0];
}

NOINLINE int small_frame(void)
{
    volatile char frame[1] = {0};

    (size_t)(top - frame) < depth ? small_frame() : deep();
    return frame[0];
}

NOINLINE void take_turns(void)
{
    top = __builtin_frame_address(0);
    for (int turn = 0; turn < 3; turn++) {
        shallow();
        has_small_frames ? small_frame() : large_frame();
    }
}

static void *in_thread(void *forks)
{
    if (forks && fork() != 0)
        wait(NULL);
    else
        take_turns();
    return NULL;
}

int main(int argc, char **argv)
{
    ucontext_t fiber, back;
    pthread_attr_t attributes;
    pthread_t thread;

    if (argc != 5)
        return 2;
    depth = strtoul(argv[2], NULL, 10) << 10;
    has_small_frames = strcmp(argv[3], "small") == 0;
    naps = strcmp(argv[4], "nap") == 0;
    if (strcmp(argv[1], "main") == 0) {
        take_turns();
    } else if (strcmp(argv[1], "fiber") == 0) {
        static char stack[8 << 20];

        getcontext(&fiber);
        fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
        fiber.uc_link = &back;
        makecontext(&fiber, take_turns, 0);
        swapcontext(&back, &fiber);
    } else {
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, 8 << 20);
        pthread_create(&thread, &attributes, in_thread, strcmp(argv[1], "fork") ? NULL : argv);
        pthread_join(thread, NULL);
    }
    return 0;
}
