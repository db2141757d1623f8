/*
 * Leaves a thread of control in the middle of `touches`, whose second instruction faults. The
 * argument says where it waits: in the "handler", on an "alternate" stack below a second handler,
 * or as a "fiber" that the handler has switched away from.
 */
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "program.h"

#ifdef __aarch64__
ASSEMBLY_FUNCTION(touches, "ldr w0, [x0]; add w0, w0, #7; ret");
#else
ASSEMBLY_FUNCTION(touches, "xor %eax, %eax; add (%rdi), %eax; add $7, %eax; ret");
#endif
int touches(const int *);

static const char *place;
static int *page;
static ucontext_t home, fiber;

static void wait_for_test(int signal)
{
    CHECK(pause_at("ready") && mprotect(page, 4096, PROT_READ) == 0 && signal);
}

static void on_fault(int signal)
{
    if (strcmp(place, "fiber") == 0)
        swapcontext(&fiber, &home);
    else if (strcmp(place, "alternate") == 0)
        raise(SIGHUP);
    else
        wait_for_test(signal);
}

static void touch(void)
{
    CHECK(touches(page) == 7);
    pause_at("alive");
    exit(0);
}

int main(int argc, char **argv)
{
    static char stack[1 << 17];

    place = argv[argc - 1];
    if (argc > 2)
        pause_at("ready");
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    HANDLE(SIGSEGV, on_fault);
    if (strcmp(place, "fiber") == 0) {
        HANDLE(SIGALRM, on_fault);
        getcontext(&fiber);
        fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
        makecontext(&fiber, touch, 0);
        swapcontext(&home, &fiber);
        wait_for_test(1);
        setcontext(&fiber);
    }
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = wait_for_test, .sa_flags = SA_ONSTACK},
              NULL);
    touch();
}
