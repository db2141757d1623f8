/* What the processor and the kernel's conventions make of a halted thread's registers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

#include "lib/base/vector.h"

#define THREAD_PC(registers) ((registers).rip)
#define THREAD_SP(registers) ((registers).rsp)
#define THREAD_POINTER(registers) ((registers).fs_base)
#define THREAD_CALL_RESULT(registers) ((registers).rax)

/* False for 32-bit code. */
bool thread_is_native(const struct user_regs_struct *registers);

bool thread_is_in_system_call(const struct user_regs_struct *registers);

/* A mere stop makes some calls fail with EINTR. Has the kernel restart such a one, and says so. */
bool thread_restart_interrupted_call(struct user_regs_struct *registers);

/* Where the thread would go on from if no signal came, with any restart carried out. */
struct user_regs_struct thread_resumed(const struct user_regs_struct *registers);

/* Where a signal handler will return to. */
struct saved_context {
    uint64_t pc, sp;
};

typedef VECTOR(struct saved_context) saved_contexts;

enum {
    SAVED_CONTEXT_WORDS = 4 /* how many it takes to recognise one */
};

/* Appends those that the kernel has left among `words`. Some may be stale. */
void saved_contexts_recognise(const uint64_t *words, size_t count, saved_contexts *found);
