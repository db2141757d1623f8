/* The System V ABI and Linux's layouts. arch/arch.h explains each name. */
#pragma once

#include <asm/perf_regs.h>
#include <elf.h>
#include <stdint.h>

#include "machine/registers.h"

#define ARCH_NAME "x86-64"

enum {
    ELF_MACHINE = EM_X86_64,
    RELOCATION_JUMP_SLOT = R_X86_64_JUMP_SLOT,
    RELOCATION_GLOBAL_DATA = R_X86_64_GLOB_DAT,
    RELOCATION_IFUNC = R_X86_64_IRELATIVE,
    PLT_ALIGNMENT = 8,
    PLT_ENTRY_SIZE = 16,
    DIRECT_CALL_SIZE = 5,

    LARGEST_RESULT_IN_REGISTERS = 16,
    PRESERVED_FP = 0,
    PRESERVED_MASK = 1 << REGISTER_RBP | 1 << REGISTER_RBX | 1 << REGISTER_R12 | 1 << REGISTER_R13 |
                     1 << REGISTER_R14 | 1 << REGISTER_R15,

    SIGNAL_CONTEXT_OFFSET = 40, /* within a ucontext_t */

    /* AX to IP, and R8 to R15. */
    PERF_REGISTER_MASK = ((1 << (PERF_REG_X86_IP + 1)) - 1) | 0xff << PERF_REG_X86_R8,
};

static const uint8_t argument_registers[ARGUMENT_COUNT] = {
    REGISTER_RDI, REGISTER_RSI, REGISTER_RDX, REGISTER_RCX, REGISTER_R8, REGISTER_R9,
};

static const uint8_t preserved_registers[PRESERVED_COUNT] = {
    REGISTER_RBP, REGISTER_RBX, REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15,
};

static const uint8_t signal_context_registers[REGISTER_COUNT] = {
    REGISTER_R8,  REGISTER_R9,  REGISTER_R10, REGISTER_R11, REGISTER_R12, REGISTER_R13,
    REGISTER_R14, REGISTER_R15, REGISTER_RDI, REGISTER_RSI, REGISTER_RBP, REGISTER_RBX,
    REGISTER_RDX, REGISTER_RAX, REGISTER_RCX, REGISTER_RSP, REGISTER_RIP,
};

static const uint8_t perf_register_order[REGISTER_COUNT] = {
    REGISTER_RAX, REGISTER_RBX, REGISTER_RCX, REGISTER_RDX, REGISTER_RSI, REGISTER_RDI,
    REGISTER_RBP, REGISTER_RSP, REGISTER_RIP, REGISTER_R8,  REGISTER_R9,  REGISTER_R10,
    REGISTER_R11, REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15,
};

static inline uint64_t arch_code_address(uint64_t pc)
{
    return pc;
}
