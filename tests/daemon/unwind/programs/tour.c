/* Passes once through each unusual kind of frame. It is short, to be run a step at a time. */
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

void bare_leaf(long turns);
void bare_caller(void (*callee)(void));
void bare_realigned(void (*callee)(void));
void bare_tail_call(long turns);
void bare_no_return(void (*callee)(void)) __attribute__((noreturn));

static volatile int sink = 3;

NOINLINE static void leaf(void)
{
    sink++;
}

/* Leaves return addresses on the stack, where the bare functions' frames will be. */
NOINLINE static int recurse(int depth)
{
    volatile int keep = depth;

    if (depth)
        recurse(depth - 1);
    return keep;
}

NOINLINE static int realigned(int size)
{
    volatile char aligned[64] __attribute__((aligned(64)));
    volatile char *varying = alloca(size);

    aligned[0] = varying[0] = 1;
    leaf();
    return aligned[0];
}

NOINLINE static int choose(int which)
{
    volatile int keep = which;

    switch (which) {
    case 0:
        return recurse(1) + keep;
    case 1:
        return realigned(8) * keep;
    case 2:
        leaf();
        return keep;
    case 3:
        return recurse(2) - keep;
    case 4:
        return realigned(24) ^ keep;
    default:
        return 0;
    }
}

static int compare(const void *left, const void *right)
{
    return *(const char *)left - *(const char *)right;
}

static void handle(int signal)
{
    sink = recurse(2) + signal;
}

static void finish(void)
{
    exit(0);
}

__attribute__((constructor)) static void construct(void)
{
    leaf();
}

int main(void)
{
    char letters[] = "tour";
    struct timespec now;

    for (int which = 0; which < 6; which++)
        sink = choose(which);
    recurse(30);
    bare_leaf(3);
    bare_caller(leaf);
    bare_realigned(leaf);
    bare_tail_call(2);
    qsort(letters, strlen(letters), 1, compare);
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
    if (vfork() == 0) /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        _exit(0);
    bare_no_return(finish);
}
