// The first instruction of each function faults. The handler checks where, and then throws, jumps
// away, skips the function or mends the cause. Each line of input makes 40 calls of every function.
// With an argument it makes calls between lines too. Build with -fnon-call-exceptions.
#include <csetjmp>
#include <csignal>
#include <poll.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "program.h"

#ifdef __aarch64__
ASSEMBLY_FUNCTION(loads, "ldr w0, [x0]; add w0, w0, #1; ret");
ASSEMBLY_FUNCTION(loads_far, "ldr w0, [x0, #0x800]; add w0, w0, #0x10000; ret");
ASSEMBLY_FUNCTION(loads_past_the_file, "ldr x0, [x0, #0x800]; ret");
ASSEMBLY_FUNCTION(stores, "str wzr, [x0]; mov w0, #7; ret");
ASSEMBLY_FUNCTION(divides, "mrs x0, sctlr_el1; mov w0, #7; ret"); // as no division faults
ASSEMBLY_FUNCTION(is_illegal, "mrs x0, sctlr_el1; mov w0, #7; ret");
ASSEMBLY_FUNCTION(never_faults, "ldr w0, [x0]; add w0, w0, #0x10000; ret");
enum { ILLEGAL_SIZE = 4 };
#else
// The long ones would hold a jump.
ASSEMBLY_FUNCTION(loads, "mov (%rdi), %eax; add $1, %eax; ret");
ASSEMBLY_FUNCTION(loads_far, "mov 0x800(%rdi), %eax; add $0x10000, %eax; ret");
ASSEMBLY_FUNCTION(loads_past_the_file, "mov 0x800(%rdi), %rax; ret");
ASSEMBLY_FUNCTION(stores, "movl $1, (%rdi); mov $7, %eax; ret");
ASSEMBLY_FUNCTION(divides, "divq 0x800(%rdi); mov $7, %eax; ret");
ASSEMBLY_FUNCTION(is_illegal, "ud2; mov $7, %eax; ret");
ASSEMBLY_FUNCTION(never_faults, "mov (%rdi), %eax; add $0x10000, %eax; ret");
enum { ILLEGAL_SIZE = 2 };
#endif

using function = int(void *);
extern "C" function loads, loads_far, loads_past_the_file, stores, divides, is_illegal, never_faults;

enum { PAGE = 4096 };
enum reaction { THROW, JUMP, SKIP, MEND };

static function *volatile called;
static volatile reaction chosen;
static sigjmp_buf escape;
static void *guarded, *zeros, *past_the_file;

static void handle(int, siginfo_t *, void *context)
{
    auto &pc = SAVED_PC(static_cast<ucontext_t *>(context));

    CHECK(pc + 0ULL == reinterpret_cast<unsigned long long>(called));
    if (chosen == THROW)
        throw 1;
    if (chosen == JUMP)
        siglongjmp(escape, 1);
    if (chosen == SKIP)
        pc += ILLEGAL_SIZE;
    else
        mprotect(guarded, PAGE, PROT_READ | PROT_WRITE);
}

// Returns -1 if the function does not.
OPAQUE static int attempt(function *callee, void *argument, reaction reaction)
{
    called = callee;
    chosen = reaction;
    if (sigsetjmp(escape, 0))
        return -1;
    try {
        return callee(argument);
    } catch (int) {
        return -1;
    }
}

static void call_each()
{
    mprotect(guarded, PAGE, PROT_NONE);
    CHECK(attempt(loads, nullptr, THROW) == -1);
    CHECK(attempt(loads_far, guarded, JUMP) == -1);
    CHECK(attempt(loads_past_the_file, past_the_file, THROW) == -1);
    CHECK(attempt(divides, zeros, THROW) == -1);
    CHECK(attempt(is_illegal, nullptr, SKIP) == 7);
    CHECK(attempt(stores, guarded, MEND) == 7);
    CHECK(never_faults(zeros) == 0x10000);
}

int main(int argc, char **)
{
    struct sigaction action = {};
    pollfd input = {STDIN_FILENO, POLLIN, 0};

    action.sa_sigaction = handle;
    action.sa_flags = SA_SIGINFO | SA_NODEFER;
    for (int number : (int[]){SIGSEGV, SIGBUS, SIGFPE, SIGILL})
        sigaction(number, &action, nullptr);
    guarded = mmap(nullptr, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    zeros = mmap(nullptr, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    past_the_file = mmap(nullptr, PAGE, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    for (dprintf(1, "ready\n");; dprintf(1, "alive\n")) {
        char line[80];

        while (argc > 1 && poll(&input, 1, 0) == 0)
            call_each();
        if (read(STDIN_FILENO, line, sizeof(line)) <= 0)
            return 0;
        for (int i = 0; i < 40; i++)
            call_each();
    }
}
