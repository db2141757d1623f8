/*
 * After a line of input, four tasks made by a bare clone call `counted` at once, on small stacks
 * that adjoin. It prints the number of calls. The argument says what the tasks are.
 */
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "program.h"

enum {
    TASKS = 4,
    BATCH = 1000,
    ENOUGH_OVERLAPS = 5000,
    MOST_BATCHES = 200000, /* as with one CPU */
    STACK_SIZE = 4096,
    THREAD = CLONE_VM | CLONE_THREAD | CLONE_SIGHAND | CLONE_FILES,
};

static atomic_int batches, overlaps, finished;

OPAQUE long counted(long value)
{
    return value * 3 - (value >> 2);
}

/* Calls are lost only when two tasks run at the same moment, which is rare on a loaded machine. */
static int call(void *unused)
{
    while (overlaps < ENOUGH_OVERLAPS && batches < MOST_BATCHES) {
        int before = batches;

        for (long i = 0; i < BATCH; i++)
            CHECK(counted(i) == i * 3 - (i >> 2));
        overlaps += batches++ != before;
    }
    finished++;
    return unused != NULL;
}

static void pin(pid_t task, int number)
{
    cpu_set_t allowed, chosen = {0};
    int cpu = -1;

    sched_getaffinity(0, sizeof(allowed), &allowed);
    for (number %= CPU_COUNT(&allowed); number >= 0; number -= CPU_ISSET(cpu, &allowed))
        cpu++;
    CPU_SET(cpu, &chosen);
    sched_setaffinity(task, sizeof(chosen), &chosen);
}

int main(int argc, char **argv)
{
    static _Alignas(16) char stacks[TASKS][STACK_SIZE];
    const char *kind = argv[argc - 1];
    int flags = strcmp(kind, "processes") == 0           ? CLONE_VM | SIGCHLD
                : strcmp(kind, "no_thread_pointer") == 0 ? THREAD | CLONE_SETTLS
                                                         : THREAD;

    pause_at("ready");
    for (int i = 0; i < TASKS; i++) {
        pid_t task = clone(call, stacks[i] + STACK_SIZE, flags, NULL, NULL, NULL);

        CHECK(task > 0);
        pin(task, i);
    }
    while (finished < TASKS)
        usleep(1000);
    dprintf(1, "%d\n", batches * BATCH);
}
