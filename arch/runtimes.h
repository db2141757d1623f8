/*
 * What the language runtimes need to know of an architecture.
 *
 * machine/runtimes.h, which BPF includes too, defines:
 *   BEAM_REGISTER_PROCESS            holds the Erlang process in JIT code
 *   BEAM_REGISTER_SCHEDULER_STACK    points into the thread's own stack, within
 *   BEAM_SCHEDULER_STACK_REACH       so many bytes of where C is called from
 *   GHC_REGISTER_BASE, GHC_REGISTER_STACK    hold the capability and the top of the Haskell stack
 *   GO_REGISTER_GOROUTINE
 *   GO_REGISTER_SAVED_SP             while the vDSO is called on another stack; the frame pointer
 *   GO_SAVED_SP_TO_FP                is then so much higher
 *   GO_CALLBACK_FRAME_SIZE           of runtime.cgocallback, with its return address
 */
#pragma once

#include "arch/arch.h"
#include "machine/runtimes.h"

/*
 * Finds the thread-local variable or pthread key in which the thread with this pthread id holds
 * `value`. `local_size` is the size of the program's thread-local variables.
 */
bool find_thread_variable(struct machine_code *memory, uint64_t thread, uint64_t local_size,
                          uint64_t value, int32_t *from_thread_pointer);

/* The first thread-local variable that the function reads, from the thread pointer; or 0. */
int64_t first_thread_variable(struct machine_code *code, uint64_t function);

/* Where the function first stores a register on its stack, from the stack pointer; or 0. */
int64_t first_stack_store(struct machine_code *code, uint64_t function);

/* The rule for a frame of `size` bytes, that has saved the frame pointer if `saves_fp`. */
struct rule fixed_frame_rule(int32_t size, bool saves_fp);

/* Where the Erlang stack pointer is kept while the thread's own stack is in use. */
enum beam_keeper {
    BEAM_KEPT_NOWHERE,
    BEAM_KEPT_IN_FP,
    BEAM_KEPT_IN_PROCESS,
};

enum {
    BEAM_UNSET_WORDS = 64
};

/* What the instructions around one address of BEAM's JIT code say about the stack there. */
struct beam_site {
    enum beam_keeper keeper;
    bool may_follow_call;

    /*
     * A bit for each word from the Erlang stack pointer up that is about to be set or dropped.
     * Until then it may hold the return address of a call that is long over.
     */
    uint64_t unset_words;
};

struct beam_site beam_site_examine(struct machine_code *code, uint64_t pc);

/* Whether the native code at `pc` is in a spin loop, or gives up the CPU. */
bool is_in_spin_loop(struct machine_code *code, uint64_t pc);
