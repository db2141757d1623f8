/* The sizes and types that arch/sites.h, arch/stubs.h and arch/borrow.h leave to arm64. */
#pragma once

#define ADDRESS_BITS 48

/* A stub's frame: x16, x17, x15, the link register, and room for the routine to save more. */
#define STUB_FRAME_SIZE 80
#define STUB_FRAME_X15 16
#define STUB_FRAME_LINK 24
#define STUB_FRAME_SPARE 32

#ifndef __ASSEMBLER__

#include <stdint.h>
#include <sys/user.h>

enum {
    MAX_PAGE_SIZE = 64 << 10,
    MAX_EDIT_SIZE = 4,
    MAX_RELAYS = 1, /* none is used */
    CAVE_SIZE = 128,
    BREAKPOINT_LENGTH = 4, /* perf_event's for an instruction */
    SAVED_CONTEXT_WORDS = 4,
};

#define JUMP_REACH (UINT64_C(127) << 20)
#define DATA_REACH (UINT64_C(4000) << 20)

/* A jump fits in any instruction, so no site is wide, and an exit's site is the return itself. */
struct lead {
    uint8_t size;
};

struct tail {
    uint8_t size;
};

struct displaced {
    uint32_t word;
};

typedef struct {
    struct user_regs_struct user; /* an interrupted call is rewound, to be made again */
    uint64_t thread_pointer;
    int restart;             /* the kernel's error number for that call, or 0 */
    long failed_call;        /* one that has just ended with EINTR, or -1 */
    uint64_t first_argument; /* of that one */
} thread_registers;

#define THREAD_PC(registers) ((registers).user.pc)
#define THREAD_POINTER(registers) ((registers).thread_pointer)
#define THREAD_CALL_RESULT(registers) ((registers).user.regs[0])

/* The loader's first system call after it has set the thread pointer. */
#define THREAD_POINTER_CALL SYS_set_tid_address

#endif
