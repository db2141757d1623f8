/*
 * Has functions of short instructions, far from any padding. A fiber stands between two of those of
 * `parks`. For each line it calls `vacant` once. The argument may add a "large" heap, or "threads"
 * that call `busy` without rest. With "later", the first line starts the fiber, which then stands
 * in a stub.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <ucontext.h>

#include "program.h"

#define CRAMPED(name)                                                                              \
    ASSEMBLY_FUNCTION(before_##name, ".fill 800, 1, 0xc3");                                        \
    ASSEMBLY_FUNCTION(name, "xor %eax, %eax; add %edi, %eax; add %edi, %eax; add $1, %eax; ret;"   \
                            ".fill 800, 1, 0xc3")

enum {
    TRAP_FLAG = 0x100,
    LARGE = 200 << 20,
};

CRAMPED(parks);
CRAMPED(vacant);
CRAMPED(busy);
int parks(int), vacant(int), busy(int);

static ucontext_t home, fiber;
static int is_later;

static int is_in_stub(greg_t pc)
{
    return !dladdr((void *)pc, &(Dl_info){0});
}

static void on_step(int signal, siginfo_t *about, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

    CHECK(signal && about);
    registers[REG_EFL] |= TRAP_FLAG;
    if (is_later ? !is_in_stub(registers[REG_RIP]) : registers[REG_RIP] != (greg_t)parks + 4)
        return;
    registers[REG_EFL] &= ~TRAP_FLAG;
    swapcontext(&fiber, &home);
}

static void park(void)
{
    raise(SIGTRAP);
    CHECK(parks(3) == 7);
    exit(0);
}

static void *spin(void *unused)
{
    for (int i = 0;; i = (i + 1) % 1000)
        CHECK(busy(i) == 2 * i + 1 && !unused);
}

int main(int argc, char **argv)
{
    static char stack[1 << 17], *volatile heap;
    pthread_t thread;

    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    makecontext(&fiber, park, 0);
    is_later = strcmp(argv[argc - 1], "later") == 0 && pause_at("ready");
    swapcontext(&home, &fiber);
    if (strcmp(argv[argc - 1], "large") == 0)
        memset(heap = malloc(LARGE), 1, LARGE);
    for (int i = 0; i < 3 && strcmp(argv[argc - 1], "threads") == 0; i++)
        CHECK(pthread_create(&thread, NULL, spin, heap) == 0);
    for (int more = pause_at(is_later ? "alive" : "ready"); more; more = pause_at("alive"))
        CHECK(vacant(4) == 9);
    setcontext(&fiber);
}
