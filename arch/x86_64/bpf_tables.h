/* Where a function finds its integer arguments. */
#pragma once

#include "bpf/kernel_types.h"
#include "bpf/tables.h"

static __always_inline void read_arguments(const struct pt_regs *registers,
                                           __u64 arguments[MAX_TABLE_STEPS])
{
    arguments[0] = registers->rdi;
    arguments[1] = registers->rsi;
    arguments[2] = registers->rdx;
    arguments[3] = registers->rcx;
    arguments[4] = registers->r8;
    arguments[5] = registers->r9;
}
