/* The Arm procedure call standard and Linux's layouts. arch/arch.h explains each name. */
#pragma once

#include <elf.h>
#include <stdint.h>

#include "machine/registers.h"

#define ARCH_NAME "arm64"

enum {
    ELF_MACHINE = EM_AARCH64,
    RELOCATION_JUMP_SLOT = R_AARCH64_JUMP_SLOT,
    RELOCATION_GLOBAL_DATA = R_AARCH64_GLOB_DAT,
    RELOCATION_IFUNC = R_AARCH64_IRELATIVE,
    PLT_ALIGNMENT = 8,
    PLT_ENTRY_SIZE = 24,
    DIRECT_CALL_SIZE = 4,

    LARGEST_RESULT_IN_REGISTERS = 16,
    PRESERVED_FP = 0,
    PRESERVED_MASK = 0x7ff << 19,

    SIGNAL_CONTEXT_OFFSET = 312, /* past a siginfo_t, within a ucontext_t */
};

#define PERF_REGISTER_MASK ((UINT64_C(1) << REGISTER_COUNT) - 1)

static const uint8_t argument_registers[ARGUMENT_COUNT] = {0, 1, 2, 3, 4, 5, 6, 7};

static const uint8_t preserved_registers[PRESERVED_COUNT] = {REGISTER_FP, 19, 20, 21, 22, 23,
                                                             24,          25, 26, 27, 28};

static const uint8_t signal_context_registers[REGISTER_COUNT] = {
    0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};

#define perf_register_order signal_context_registers

/* Which bits sign it depends on the kernel. Where none can, xpaclri does nothing. */
static inline uint64_t arch_code_address(uint64_t pc)
{
    register uint64_t link __asm__("x30") = pc;

    __asm__("hint #7" : "+r"(link));
    return link & ADDRESS_MASK;
}
