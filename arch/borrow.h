/* What the processor and the kernel's conventions make of the registers of a stopped thread. */
#pragma once

#include <stdbool.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "arch/sites.h"

enum {
    SYSTEM_CALL_ARGUMENTS = 6,

    /* The kernel's own error numbers, which only a tracer sees. */
    RESTART_SYS = 512,
    RESTART_NO_HANDLER = 514,
    RESTART_BLOCK = 516,
};

struct system_call {
    const char *name;
    long number;
    uint64_t arguments[SYSTEM_CALL_ARGUMENTS];
};

#define SYSTEM_CALL(name, ...) (&(struct system_call){#name, SYS_##name, {__VA_ARGS__}})

/* The number by which every architecture knows an old call that only some have, as `poll`. */
void system_call_modernize(struct system_call *call);

/* Where a thread was last seen, if it was not running. The number is negative outside a call. */
struct thread_rest {
    const struct system_call *call;
    uint64_t pc;
};

/* For its tracer, at a stop for a signal or for none. `rest` is NULL if it has run since. */
bool thread_load(pid_t tid, const struct thread_rest *rest, thread_registers *registers);
bool thread_store(pid_t tid, const thread_registers *registers);

/*
 * Whether the kernel forgets the thread's interrupted call when it makes another. If so, it must be
 * reminded at the other's exit, and then be stopped again and given its registers.
 */
bool thread_forgets_call(const thread_registers *own);
void thread_recall(pid_t tid, const thread_registers *own);

/* Whether it is at `pc`, or in the call that returns there. */
bool thread_stands_at(const thread_registers *registers, uint64_t pc);

/* False for 32-bit code. */
bool thread_is_native(const thread_registers *registers);

/* Whether the kernel is about to restart its system call. */
bool thread_is_interrupted(const thread_registers *registers);

/* The call that a stop has interrupted with EINTR, or -1. */
long thread_interrupted_call(const thread_registers *registers);

/* Whether the kernel is about to go on with its call through `restart_syscall`. */
bool thread_needs_restart_call(const thread_registers *registers);

/* Has the kernel make the thread's call again, unless a handler is to run first. */
void thread_repeat_call(thread_registers *registers);

/*
 * Code for a borrowed thread: it makes one system call, and goes on as `own` would have. So it
 * needs no tracer to finish. Leaves the last `CAVE_SPARE` bytes alone.
 */
enum {
    CAVE_SPARE = 16
};
void cave_write(uint8_t cave[CAVE_SIZE], const thread_registers *own);

/* Points the thread at the cave, with the call's number and arguments. */
void thread_prepare_call(thread_registers *registers, uint64_t cave,
                         const struct system_call *call);

/* At the entry of a system call: whether it is `call`, and how to make it none. */
bool system_call_is(const struct __ptrace_syscall_info *seen, const struct system_call *call);
void thread_cancel_call(thread_registers *registers);

/*
 * Appends the pc of each context that the kernel has saved among `words` for a signal handler.
 * Some may be stale. It takes SAVED_CONTEXT_WORDS words to recognise one.
 */
void saved_contexts_recognise(const uint64_t *words, size_t count, address_list *found);
