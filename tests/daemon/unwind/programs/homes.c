/* Spins for a while on the kind of stack that its argument names. */
#include "spin.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static char other_stack[64 << 10];
static volatile int sink;

NOINLINE static void work(void)
{
    SPIN(0.2);
}

static void handle(int signal)
{
    work();
    sink = signal;
}

NOINLINE static void interrupted(int flags)
{
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = flags}, NULL);
    sink = raise(SIGUSR1);
}

static void *in_thread(void *unused)
{
    work();
    return unused;
}

#ifdef __GLIBC__
static void in_fiber(void)
{
    work();
    sink++;
}

static void run_fiber(void)
{
    ucontext_t home, fiber;

    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)};
    fiber.uc_link = &home;
    makecontext(&fiber, in_fiber, 0);
    swapcontext(&home, &fiber);
}
#endif

NOINLINE static void in_vfork_child(void)
{
    if (vfork() == 0) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        work();         /* NOLINT(clang-analyzer-unix.Vfork) */
        _exit(0);
    }
    wait(NULL);
}

/* A zero where the return address was: what an uncopied page looks like. */
NOINLINE static void orphaned(void)
{
    void *volatile *return_address = (void *volatile *)__builtin_frame_address(0) + 1;

    *return_address = NULL;
    work();
    _exit(0);
}

int main(int count, char **arguments)
{
    const char *home = arguments[count - 1];
    pthread_t thread;

    if (strcmp(home, "handler") == 0)
        interrupted(0);
    if (strcmp(home, "alternate") == 0)
        interrupted(SA_ONSTACK);
    if (strcmp(home, "vfork") == 0)
        in_vfork_child();
    if (strcmp(home, "orphaned") == 0)
        orphaned();
    if (strcmp(home, "thread") == 0 && pthread_create(&thread, NULL, in_thread, NULL) == 0)
        pthread_join(thread, NULL);
#ifdef __GLIBC__
    if (strcmp(home, "fiber") == 0)
        run_fiber();
#endif
    return 0;
}
