// Functions that end in every way. It prints a sum, which must be the same when they are tabled.
#include <csetjmp>
#include <cstdio>
#include <stdexcept>
#include <ucontext.h>

#define NOINLINE extern "C" __attribute__((noinline))

static volatile long epoch;
static std::jmp_buf refuge;
static ucontext_t home, fibers[2];
static long sum;

// Half of the calls come after the epoch has changed.
NOINLINE long impure(long key) { return 3 * key + epoch; }

NOINLINE long branching(long key)
{
    if (key < 3)
        return epoch * 0 + 100;
    if (key % 2)
        return key * key;
    return -key;
}

NOINLINE long fibonacci(long n)
{
    static long (*volatile again)(long) = fibonacci;

    return n < 2 ? n : again(n - 1) + again(n - 2);
}

// These two return from 800 calls of 1,000.
NOINLINE long throwing(long key)
{
    if (key >= 8)
        throw std::runtime_error("too large");
    return 7 * key + 1000;
}

NOINLINE long jumping(long key)
{
    if (key >= 8)
        std::longjmp(refuge, 1);
    return 7 * key + 1000;
}

NOINLINE long yielding(long key, int fiber)
{
    swapcontext(&fibers[fiber], &home);
    return 7 * key + 1000;
}

static void run_fiber(int fiber)
{
    for (long call = 0;; call++)
        sum += yielding((call + 5 * fiber) % 10, fiber);
}

static void run_fibers()
{
    static char stacks[2][1 << 16];

    for (int fiber = 0; fiber < 2; fiber++) {
        getcontext(&fibers[fiber]);
        fibers[fiber].uc_stack = {stacks[fiber], 0, sizeof(stacks[fiber])};
        makecontext(&fibers[fiber], (void (*)())run_fiber, 1, fiber);
    }
    for (int turn = 0; turn < 1002; turn++)
        swapcontext(&home, &fibers[turn % 2]);
}

int main()
{
    for (volatile long call = 0; call < 1000; call++) {
        epoch = call / 500;
        sum += impure(call % 10) + branching(call % 10);
        try {
            sum += throwing(call % 10);
        } catch (const std::runtime_error &) {
            sum++;
        }
        if (!setjmp(refuge))
            sum += jumping(call % 10);
    }
    run_fibers();
    std::printf("%ld\n", sum + fibonacci(20));
}
