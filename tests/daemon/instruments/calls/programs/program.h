/* What the programs that get patched share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

#define ASSEMBLY_FUNCTION(name, code)                                                              \
    __asm__(".pushsection .text; .balign 16; .globl " #name "; .type " #name ", @function\n" #name \
            ": .cfi_startproc; " code "; .cfi_endproc; .size " #name ", . - " #name                \
            "; .popsection")

#ifdef __aarch64__
#define SAVED_PC(context) ((context)->uc_mcontext.pc)
#else
#define SAVED_PC(context) ((context)->uc_mcontext.gregs[REG_RIP])
#endif

#define HANDLE(number, handler)                                                                    \
    sigaction(number, &(struct sigaction){.sa_handler = (handler), .sa_flags = SA_RESTART}, NULL)

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: %s\n", __LINE__, #condition);                                \
            _exit(99);                                                                             \
        }                                                                                          \
    } while (0)

/* Says a word, then waits for a line or the end of the input. False at the end. */
static inline int pause_at(const char *word)
{
    char line[80];

    dprintf(1, "%s\n", word);
    return read(0, line, sizeof(line)) > 0;
}
