/* Works on a stack and a string whose addresses have a tag in their top byte, as under HWASan. */
#include "spin.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <ucontext.h>

enum {
    STACK_SIZE = 1 << 18,
    CALLS = 1000,
    KEYS = 10
};

static void *tagged(void *address, uint64_t tag)
{
    return (void *)((uintptr_t)address | tag << 56);
}

NOINLINE size_t measure(const char *text)
{
    return strlen(text) + 1;
}

NOINLINE static void inner(void)
{
    SPIN(0.3);
}

NOINLINE static void fiber(void)
{
    static char text[16];
    size_t total = 0;

    for (int i = 0; i < CALLS; i++) {
        snprintf(text, sizeof(text), "key %d", i % KEYS);
        total += measure(tagged(text, i % 7));
    }
    inner();
    printf("%zu\n", total);
}

/* Whether a saved return address differs from the plain one. One signature in 128 is zero. */
NOINLINE static int is_signed(int tries)
{
    if (((void *volatile *)__builtin_frame_address(0))[1] != __builtin_return_address(0))
        return 1;

    volatile int deeper = tries && is_signed(tries - 1); /* the stack pointer is signed too */
    return deeper;
}

int main(void)
{
    static char stack[STACK_SIZE] __attribute__((aligned(16)));
    ucontext_t outer, context;

    if (prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0) != 0)
        return EXIT_FAILURE;
    printf("signed: %d\n", is_signed(8));
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = tagged(stack, 0x5a), .ss_size = sizeof(stack)};
    context.uc_link = &outer;
    makecontext(&context, fiber, 0);
    return swapcontext(&outer, &context);
}
