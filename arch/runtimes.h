/*
 * What the language runtimes need to know of an architecture.
 *
 * machine/runtimes.h, which BPF includes too, defines:
 *   BEAM_REGISTER_PROCESS            holds the Erlang process in JIT code
 *   BEAM_REGISTER_STACK              is the Erlang stack pointer there
 *   BEAM_REGISTER_KEPT_STACK         and keeps it during a quick call of C
 *   BEAM_REGISTER_SCHEDULER_STACK    points into the thread's own stack, within
 *   BEAM_SCHEDULER_STACK_REACH       so many bytes of where C is called from
 *   BEAM_SPILLED_WORDS               how far below that place C may have saved a register
 *   BEAM_BREAKPOINT_SIZE             of the code that each function starts with, for tracing
 *   BEAM_BREAKPOINT_SLACK            how much more that is in some releases
 *   GHC_IS_PORTED                    if not, Haskell's frames are taken as native
 *   GHC_REGISTER_BASE, GHC_REGISTER_STACK    hold the capability and the top of the Haskell stack
 *   GHC_REGISTER_HEAP                holds the last word that is allocated
 *   GO_REGISTER_GOROUTINE
 *   GO_REGISTER_SAVED_SP             while the vDSO is called on another stack; the frame pointer
 *   GO_SAVED_SP_TO_FP                is then so much higher
 *   GO_CALLBACK_FRAME_SIZE           of runtime.cgocallback, with its return address
 *   GO_CALLBACK_OUTER_SP             where in that it saves the thread's earlier stack pointer
 *   GO_GOROUTINE_TO_DEPTH            between two words that runtime.asmcgocall saves
 *   PTHREAD_REACH                    a pthread id is at most so far below the thread pointer
 *   V8_REGISTER_BYTECODE, V8_REGISTER_BYTECODE_OFFSET    say where the interpreter is
 *   V8_ENTRY_FRAME_OUTER_EXIT        where JSEntry saves the next outer exit frame's pointer
 */
#pragma once

#include "arch/arch.h"
#include "lib/base/vector.h"
#include "machine/runtimes.h"

/*
 * Finds the thread-local variable or pthread key in which the thread with this pthread id holds
 * `value`. `local_size` is the size of the program's thread-local variables.
 */
bool find_thread_variable(struct machine_code *memory, uint64_t thread, uint64_t local_size,
                          uint64_t value, int32_t *from_thread_pointer);

/* 0 if it cannot be found. */
uint64_t thread_pointer_of(struct machine_code *memory, uint64_t thread);

/* The first thread-local variable that the function reads, from the thread pointer; or 0. */
int64_t first_thread_variable(struct machine_code *code, uint64_t function);

/* Where runtime.asmcgocall, at `function`, saves the goroutine, from the stack pointer. */
int64_t go_goroutine_slot(struct machine_code *code, uint64_t function);

/* The rule for a frame of `size` bytes, that has saved the frame pointer if `saves_fp`. */
struct rule fixed_frame_rule(int32_t size, bool saves_fp);
struct rule go_frame_rule(int32_t size, bool saves_fp);

/* Where the Erlang stack pointer is kept while the thread's own stack is in use. */
enum beam_keeper {
    BEAM_KEPT_NOWHERE,
    BEAM_KEPT_IN_REGISTER,
    BEAM_KEPT_IN_PROCESS,
};

/* Where the innermost return address is, if a link register has kept it off the Erlang stack. */
enum beam_link {
    BEAM_LINK_NONE,
    BEAM_LINK_IN_REGISTER,
    BEAM_LINK_IN_FRAME, /* on the thread's stack, after a frame pointer */
};

enum {
    BEAM_UNSET_WORDS = 64
};

/* What the instructions around one address of BEAM's JIT code say about the stack there. */
struct beam_site {
    enum beam_keeper keeper;
    enum beam_link link;
    bool may_follow_call;

    /*
     * A bit for each word from the Erlang stack pointer up that is about to be set or dropped.
     * Until then it may hold the return address of a call that is long over.
     */
    uint64_t unset_words;
};

struct beam_site beam_site_examine(struct machine_code *code, uint64_t pc);

enum beam_target {
    BEAM_TO_ADDRESS, /* of a function, a trampoline or a shared fragment */
    BEAM_TO_EXPORT,  /* the address of the table that holds its versions */
    BEAM_TO_FUN,     /* which the caller keeps at this offset from its stack pointer */
    BEAM_TO_UNKNOWN,
};

/* A call, or a jump out of its function. */
struct beam_transfer {
    uint64_t next; /* the address after it */
    enum beam_target kind;
    bool is_jump;
    uint64_t target;
    uint64_t bif; /* the address that a call of a light BIF hands to its fragment */
};

/* Ascending. */
typedef VECTOR(struct beam_transfer) beam_transfer_list;

void beam_list_transfers(struct machine_code *code, uint64_t entry, uint64_t end,
                         beam_transfer_list *transfers);

/* Where the code goes that unpacks a fun's environment; or 0. */
uint64_t beam_follow_trampoline(struct machine_code *code, uint64_t address);

/* Whether the native code at `pc` is in a spin loop, or gives up the CPU. */
bool is_in_spin_loop(struct machine_code *code, uint64_t pc);
