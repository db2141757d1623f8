// Threads that check their own work while they throw, jump, switch fibers, take signals, start
// others, fork, spawn and load a library. Answers each line with "alive" once they have all got on.
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <dlfcn.h>
#include <spawn.h>
#include <stdexcept>
#include <sys/time.h>
#include <sys/wait.h>
#include <thread>
#include <ucontext.h>
#include <vector>

#include "program.h"

OPAQUE long mix(long left, long right) { return left * 31 + (right ^ left); }
OPAQUE long nested(long depth) { return depth ? mix(nested(depth - 1), 0) % 1000 : 1; }

static void compute()
{
    for (long i = 0; i < 10000; i++)
        CHECK(mix(i, 7) == i * 31 + (7 ^ i));
    CHECK(nested(3) == 768);
}

OPAQUE void thrower() { throw std::runtime_error("thrown"); }
OPAQUE int calls_thrower_first() { thrower(); return 1; }

static void throw_and_catch()
{
    try {
        calls_thrower_first();
        CHECK(false);
    } catch (const std::runtime_error &error) {
        CHECK(strcmp(error.what(), "thrown") == 0);
    }
}

OPAQUE void leap(jmp_buf place) { longjmp(place, 1); }

static void jump()
{
    jmp_buf place;

    if (!setjmp(place))
        leap(place);
}

static ucontext_t fiber, home;

static void switch_fibers()
{
    static char stack[1 << 16];

    if (!fiber.uc_stack.ss_sp) {
        getcontext(&fiber);
        fiber.uc_stack = {stack, 0, sizeof(stack)};
        makecontext(&fiber, [] { for (;; swapcontext(&fiber, &home)) compute(); }, 0);
    }
    swapcontext(&home, &fiber);
}

static void start_thread() { std::thread(compute).join(); }

static void fork_child()
{
    pid_t child = fork();
    int status;

    if (!child) {
        compute();
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

// Its child shares the memory until exec, which must not pass for a reason to refuse.
static void spawn_child()
{
    char name[] = "/bin/true", *arguments[] = {name, nullptr};
    pid_t child;
    int status;

    CHECK(posix_spawn(&child, name, nullptr, nullptr, arguments, environ) == 0);
    CHECK(waitpid(child, &status, 0) == child);
    CHECK(status == 0 || !fprintf(stderr, "status %#x\n", status));
}

static void load_library()
{
    void *library = dlopen("./plugin.so", RTLD_NOW);

    CHECK(library && reinterpret_cast<long (*)(long)>(dlsym(library, "plugin"))(2) == 2002);
    dlclose(library);
}

int main()
{
    void (*const tasks[])() = {compute,      throw_and_catch, jump,        switch_fibers,
                               start_thread, fork_child,      spawn_child, load_library};
    static std::atomic<long> rounds[std::size(tasks)];
    itimerval often = {{0, 1000}, {0, 1000}};

    signal(SIGALRM, [](int number) { CHECK(mix(number, 0) == number * 32); });
    setitimer(ITIMER_REAL, &often, nullptr);
    for (size_t i = 0; i < std::size(tasks); i++) {
        std::thread([i, task = tasks[i]] {
            // One never rests. The others leave the daemon some of a small machine.
            for (;; rounds[i]++) {
                task();
                if (i && rounds[i] % 8 == 0)
                    usleep(i < 4 ? 200 : 20000);
            }
        }).detach();
    }
    for (bool more = pause_at("ready"); more; more = pause_at("alive")) {
        for (auto &count : rounds) {
            for (long before = count; count < before + 2;)
                usleep(500);
        }
    }
    _exit(0);
}
