/* Each scenario, named by the argument, prints how often this process really called `counted`. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "program.h"

enum {
    CROWD = 1500,
    SMALL_STACK = 1 << 16
};

static atomic_long truth;
static pthread_barrier_t barrier;

OPAQUE long counted(long value)
{
    return value * 3 - (value >> 2);
}

static void call(long times)
{
    for (long i = 0; i < times; i++)
        CHECK(counted(i) == i * 3 - (i >> 2));
    truth += times;
}

static void *call_together(void *times)
{
    pthread_barrier_wait(&barrier);
    call((long)times);
    return NULL;
}

static void run_threads(int count, long times)
{
    static pthread_t threads[CROWD];
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    pthread_barrier_init(&barrier, NULL, count);
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], &attributes, call_together, (void *)times) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void on_alarm(int signal)
{
    call(signal);
}

static void with_signals(void)
{
    HANDLE(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    run_threads(2, 10000000);
    signal(SIGALRM, SIG_IGN);
}

static void with_child(void)
{
    pid_t child = fork();
    int status;

    call(child ? 3000000 : 5000000);
    if (!child) {
        run_threads(3, 1000);
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    truth += 5000000 + 3 * 1000; /* the child's */
}

static atomic_int bare_started, bare_finished;

static int bare_thread(void *unused)
{
    while (!bare_started)
        continue;
    call(10000000);
    bare_finished++;
    return unused != NULL;
}

/* They have the main thread's thread pointer. */
static void start_bare_threads(void)
{
    static _Alignas(16) char stacks[2][SMALL_STACK];

    for (int i = 0; i < 2; i++)
        CHECK(clone(bare_thread, stacks[i] + SMALL_STACK,
                    CLONE_VM | CLONE_THREAD | CLONE_SIGHAND | CLONE_FILES, NULL) > 0);
}

static void *outlive_main(void *unused)
{
    pause_at("ready");
    call(1000);
    dprintf(1, "%ld\n", (long)truth);
    exit(unused != NULL);
}

int main(int argc, char **argv)
{
    const char *scenario = argv[argc - 1];
    pthread_t thread;

    if (strcmp(scenario, "headless") == 0) {
        pthread_create(&thread, NULL, outlive_main, NULL);
        pthread_exit(NULL);
    }
    if (strcmp(scenario, "bare") == 0)
        start_bare_threads();
    pause_at("ready");
    if (strcmp(scenario, "crowd") == 0) {
        run_threads(CROWD, 10000);
    } else if (strcmp(scenario, "signals") == 0) {
        with_signals();
    } else if (strcmp(scenario, "fork") == 0) {
        with_child();
    } else if (strcmp(scenario, "bare") == 0) {
        for (bare_started = 1; bare_finished < 2;)
            usleep(1000);
    } else {
        call(12345);
    }
    dprintf(1, "%ld\n", (long)truth);
    if (strcmp(scenario, "crash") == 0)
        raise(SIGKILL);
}
