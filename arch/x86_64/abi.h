/* What the unwinder knows of the System V calling convention and of Linux's signal frames. */
#pragma once

#include <elf.h>
#include <stdint.h>

#include "arch/x86_64/registers.h"

enum {
    ELF_MACHINE = EM_X86_64,
    WORD_SIZE = 8,
    REGISTER_RESULT = REGISTER_RAX,

    PRESERVED_COUNT = 6,
    PRESERVED_FP = 0, /* its place in `preserved_registers` */
    PRESERVED_MASK = 1 << REGISTER_RBP | 1 << REGISTER_RBX | 1 << REGISTER_R12 | 1 << REGISTER_R13 |
                     1 << REGISTER_R14 | 1 << REGISTER_R15,

    SIGNAL_CONTEXT_OFFSET = 40, /* of the registers in a ucontext_t */
};

/* Those that a function gives back to its caller as it got them. */
static const uint8_t preserved_registers[PRESERVED_COUNT] = {
    REGISTER_RBP, REGISTER_RBX, REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15,
};

/* In the order of the kernel's struct sigcontext. */
static const uint8_t signal_context_registers[REGISTER_COUNT] = {
    REGISTER_R8,  REGISTER_R9,  REGISTER_R10, REGISTER_R11, REGISTER_R12, REGISTER_R13,
    REGISTER_R14, REGISTER_R15, REGISTER_RDI, REGISTER_RSI, REGISTER_RBP, REGISTER_RBX,
    REGISTER_RDX, REGISTER_RAX, REGISTER_RCX, REGISTER_RSP, REGISTER_RIP,
};
