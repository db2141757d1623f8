/* The sizes and types that arch/sites.h, arch/stubs.h and arch/borrow.h leave to x86-64. */
#pragma once

#define ADDRESS_BITS 47

#ifndef __ASSEMBLER__

#include <stdint.h>
#include <sys/user.h>

enum {
    MAX_PAGE_SIZE = 4096,
    JUMP_SIZE = 5,
    SHORT_JUMP_SIZE = 2,
    MAX_INSTRUCTION_SIZE = 15,
    MAX_EDIT_SIZE = 6, /* a call with a prefix */
    MAX_RELAYS = 4,
    MAX_TAIL_SIZE = 39,
    CAVE_SIZE = 128,
    BREAKPOINT_LENGTH = 8, /* perf_event's for an instruction */
    SAVED_CONTEXT_WORDS = 4,
};

#define JUMP_REACH (UINT64_C(2000) << 20)
#define DATA_REACH JUMP_REACH

/* The instructions that a wide site has before its last. They run anywhere as they are. */
struct lead {
    uint8_t size;
    uint8_t ends; /* bit N is set if one of them ends after N bytes */
    uint8_t bytes[JUMP_SIZE - 1];
};

/* The instructions that an exit site is followed by, up to the return. They too run anywhere. */
struct tail {
    uint8_t size;
    uint8_t bytes[MAX_TAIL_SIZE];
};

/* How an instruction is rewritten to run elsewhere. */
enum move {
    MOVE_COPY,
    MOVE_JUMP,
    MOVE_BRANCH,
    MOVE_CALL,
    MOVE_INDIRECT_CALL, /* through a pc-relative slot */
};

struct displaced {
    uint64_t target; /* of the transfer, or of the operand that `relative_at` locates; or 0 */
    uint8_t move;
    uint8_t length;
    uint8_t relative_at; /* the offset of a pc-relative operand, or 0 */
    uint8_t condition;   /* of a branch */
    uint8_t falls_through;
    uint8_t flags_dead;                  /* every status flag is written before it can be seen */
    uint8_t bytes[MAX_INSTRUCTION_SIZE]; /* with any padding that the jump covers */
};

typedef struct user_regs_struct thread_registers;

#define THREAD_PC(registers) ((registers).rip)
#define THREAD_POINTER(registers) ((registers).fs_base)
#define THREAD_CALL_RESULT(registers) ((registers).rax)

/* The system call by which the loader sets the thread pointer. */
#define THREAD_POINTER_CALL SYS_arch_prctl

#endif
