/*
 * One thread waits very often at one place. Another answers it in turn from two functions, one
 * three times as slow. Prints how often the first blocked, and how long it was blocked for each.
 */
#include "spin.h"
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    ROUNDS = 6000
};

static int questions[2], answers[2];
static _Atomic double answered;

static inline __attribute__((always_inline)) void answer_after(double seconds)
{
    for (double end = seconds_on(CLOCK_MONOTONIC) + seconds; seconds_on(CLOCK_MONOTONIC) < end;)
        continue;
    answered = seconds_on(CLOCK_MONOTONIC);
    if (write(answers[1], "", 1) != 1)
        err(1, "write");
}

__attribute__((noipa)) static void answer_quickly(void)
{
    answer_after(40e-6);
}

__attribute__((noipa)) static void answer_slowly(void)
{
    answer_after(120e-6);
}

static void *serve(void *unused)
{
    for (char is_slow; read(questions[0], &is_slow, 1) == 1;)
        (is_slow ? answer_slowly : answer_quickly)();
    return unused;
}

static long times_blocked(void)
{
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

__attribute__((noipa)) static void await_answer(void)
{
    if (read(answers[0], &(char){0}, 1) != 1)
        err(1, "read");
}

int main(void)
{
    const struct sched_param no_priority = {0};
    double waited[2] = {0};
    pthread_t thread;
    long blocked = 0;

    /* A batch thread does not preempt its waker, who so gets to block. */
    if (pipe(questions) || pipe(answers) || sched_setscheduler(0, SCHED_BATCH, &no_priority) ||
        pthread_create(&thread, NULL, serve, NULL))
        err(1, "cannot start");
    for (int round = 0; round < ROUNDS; round++) {
        char is_slow = (char)(round % 2);

        if (write(questions[1], &is_slow, 1) != 1)
            err(1, "write");

        long before = times_blocked();
        double start = seconds_on(CLOCK_MONOTONIC);
        await_answer();
        if (times_blocked() > before) {
            blocked++;
            waited[round % 2] += answered - start;
        }
    }
    printf("%ld %f %f\n", blocked, waited[0], waited[1]);
}
