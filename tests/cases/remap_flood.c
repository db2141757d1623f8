/*
 * Runs first.so, and on SIGUSR1 swaps it for second.so at the same address, in the middle of more
 * executable mappings than a ring can report. Prints when it has, then runs on for a second.
 */
#include "spin.h"
#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

static volatile sig_atomic_t swap;

static void on_signal(int number)
{
    swap = number;
}

static void call(void *library, const char *name)
{
    ((void (*)(void))dlsym(library, name))();
}

NOINLINE void before_swap(void *library)
{
    while (!swap)
        call(library, "first");
}

NOINLINE void after_swap(void *library)
{
    for (int i = 0; i < 100; i++)
        call(library, "second");
}

int main(void)
{
    cpu_set_t one_cpu = {0};
    void *library = dlopen("./first.so", RTLD_NOW);

    CPU_SET(sched_getcpu(), &one_cpu);
    sched_setaffinity(0, sizeof(one_cpu), &one_cpu);
    signal(SIGUSR1, on_signal);
    puts("ready");
    fflush(stdout);
    before_swap(library);
    for (int i = 0; i < 20000; i++)
        munmap(mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    dlclose(library);
    library = dlopen("./second.so", RTLD_NOW);
    for (int i = 0; i < 10; i++)
        call(library, "second");
    puts("swapped");
    fflush(stdout);
    after_swap(library);
}
