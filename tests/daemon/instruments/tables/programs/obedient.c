/*
 * Obeys its arguments, then the lines of its input, and answers each with "done".
 *   call:N   calls look(key / 100, key) for each key below N
 *   race:N   does so in each of 16 threads at once
 *   secret   calls it with a value that is easy to search for
 *   load:LIBRARY, weigh:N, fork, exec:COMMAND, leave (the main thread ends, and another goes on)
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 16
};

static pthread_barrier_t start_line;
static void (*weigh)(int);

__attribute__((noinline)) void look(long group, long key)
{
    __asm__ volatile("" ::"r"(group), "r"(key));
}

static void call(long count)
{
    for (long key = 0; key < count; key++)
        look(key / 100, key);
}

static void *run_race(void *count)
{
    pthread_barrier_wait(&start_line);
    call(*(long *)count);
    return NULL;
}

static void race(long count)
{
    pthread_t threads[THREADS];

    pthread_barrier_init(&start_line, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run_race, &count);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void obey_input(void) __attribute__((noreturn));

static void *succeed(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    puts("done");
    obey_input();
}

static void obey(char *value)
{
    const char *order = strsep(&value, ":");
    long count = value ? atol(value) : 0;
    pthread_t heir;

    if (strcmp(order, "call") == 0) {
        call(count);
    } else if (strcmp(order, "race") == 0) {
        race(count);
    } else if (strcmp(order, "secret") == 0) {
        look(0x5ec2e75ec2e75ec2, 0x5ec2e75ec2e75ec2);
    } else if (strcmp(order, "load") == 0) {
        weigh = dlsym(dlopen(value, RTLD_NOW), "weigh");
    } else if (strcmp(order, "weigh") == 0) {
        for (int key = 0; weigh && key < count; key++)
            weigh(key);
    } else if (strcmp(order, "fork") == 0 && fork() > 0) {
        wait(NULL);
        _exit(0);
    } else if (strcmp(order, "exec") == 0) {
        execl("/proc/self/exe", "obedient", value, NULL);
    } else if (strcmp(order, "leave") == 0) {
        pthread_create(&heir, NULL, succeed, (void *)pthread_self());
        pthread_exit(NULL);
    }
}

static void obey_input(void)
{
    char line[4096];

    for (; fflush(stdout) == 0 && scanf("%4095s", line) == 1; puts("done"))
        obey(line);
    exit(0);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        obey(argv[i]);
    obey_input();
}
