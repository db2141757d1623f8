/* The user registers in a perf_event sample. */
#pragma once

#include <asm/perf_regs.h>

#include "arch/x86_64/registers.h"

/* AX to IP, and R8 to R15. */
#define PERF_REGISTER_MASK (((1ULL << (PERF_REG_X86_IP + 1)) - 1) | 0xffULL << PERF_REG_X86_R8)

/* In the order in which the sample holds them. */
static const enum register_number perf_register_order[REGISTER_COUNT] = {
    REGISTER_RAX, REGISTER_RBX, REGISTER_RCX, REGISTER_RDX, REGISTER_RSI, REGISTER_RDI,
    REGISTER_RBP, REGISTER_RSP, REGISTER_RIP, REGISTER_R8,  REGISTER_R9,  REGISTER_R10,
    REGISTER_R11, REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15,
};
