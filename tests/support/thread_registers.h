/* A traced thread's registers, as the unwinder takes them. */
#pragma once

#include "arch/borrow.h"
#include "daemon/core/capture.h"

static inline struct registers registers_of(const thread_registers *r)
{
#ifdef __aarch64__
    struct registers registers = {.known = ALL_REGISTERS};

    memcpy(registers.value, &r->user, sizeof(registers.value));
    return registers;
#else
    return (struct registers){{r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp,
                               r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15,
                               r->rip},
                              ALL_REGISTERS};
#endif
}
