/*
 * After a line of input it makes other processes, in the way that the argument names. Each prints
 * its pid and how often it has called `counted`; an image that calls exec does so too.
 */
#include <pthread.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "program.h"

static char *again[] = {NULL, "leaf", NULL};

static volatile int effort; /* so that samples fall in it */

OPAQUE long counted(long value)
{
    for (int i = 0; i < effort; i++)
        continue;
    return value * 3 - (value >> 2);
}

static void call(long times)
{
    for (long i = 0; i < times; i++)
        CHECK(counted(i) == i * 3 - (i >> 2));
    dprintf(1, "%d %ld\n", getpid(), times);
}

static void leave_after(long calls)
{
    call(calls);
    _exit(0);
}

static void *fork_child(void *unused)
{
    if (!fork())
        leave_after(3000000);
    return unused;
}

static void fork_by_system_call(void)
{
    if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
        leave_after(5000);
}

static void fork_once(void)
{
    fork_child(NULL);
}

static void fork_from_thread(void)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, fork_child, NULL) == 0);
    pthread_join(thread, NULL);
}

static void fork_many(void)
{
    for (int i = 0; i < 30; i++) {
        if (!fork())
            leave_after(i);
    }
}

/* Each child returns, to call `counted` and to wait for its own. */
static void fork_generations(void)
{
    for (int generation = 0; generation < 4 && !fork(); generation++)
        call(100);
}

static void fork_orphan(void)
{
    int orphan[2];

    CHECK(pipe(orphan) == 0);
    if (!fork())
        _exit(fork_child(NULL) != NULL);
    close(orphan[1]);
    CHECK(read(orphan[0], &(char){0}, 1) == 0);
}

static void exec_in_place(void)
{
    call(40);
    execv(again[0], again);
    CHECK(false);
}

static void fork_and_exec(void)
{
    if (!fork())
        exec_in_place();
}

static void spawn(void)
{
    CHECK(posix_spawn(&(pid_t){0}, again[0], NULL, NULL, again, environ) == 0);
}

static void spawn_through_shell(void)
{
    char *words[] = {"sh", "-c", "\"$0\" leaf; exec env \"$0\" leaf", again[0], NULL};

    CHECK(posix_spawnp(&(pid_t){0}, words[0], NULL, NULL, words, environ) == 0);
}

/* The child is there before "ready". One that has a tracer cannot be counted. */
static int fork_early(bool traced)
{
    int ends[2], started[2];

    CHECK(pipe(ends) == 0 && pipe(started) == 0);
    if (!fork()) {
        CHECK(!traced || ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
        CHECK(write(started[1], "", 1) == 1 && read(ends[0], &(char){0}, 1) == 1);
        effort = traced ? 20000 : 0;
        leave_after(7000);
    }
    CHECK(read(started[0], &(char){0}, 1) == 1);
    return ends[1];
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {
        {"fork", fork_once},
        {"raw_fork", fork_by_system_call},
        {"thread_fork", fork_from_thread},
        {"many", fork_many},
        {"generations", fork_generations},
        {"orphan", fork_orphan},
        {"exec", exec_in_place},
        {"fork_exec", fork_and_exec},
        {"spawn", spawn},
        {"shell", spawn_through_shell},
    };
    const char *way = argv[argc - 1];
    bool traced = strcmp(way, "traced") == 0;
    int early = traced || strcmp(way, "early") == 0 ? fork_early(traced) : -1, status;

    if (strcmp(way, "leaf") == 0)
        leave_after(600);
    again[0] = argv[0];
    pause_at("ready");
    CHECK(early < 0 || write(early, "", 1) == 1);
    for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
        if (strcmp(way, ways[i].name) == 0)
            ways[i].run();
    }
    call(strcmp(way, "fork") == 0 ? 2000000 : 3); /* as long as that child does */
    while (wait(&status) > 0)
        CHECK(status == 0);
}
