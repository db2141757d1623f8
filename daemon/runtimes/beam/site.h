/* What the instructions around one address of BEAM say about the stack there. */
#pragma once

#include "daemon/unwind/live_code.h"
#include "daemon/unwind/rule.h"

enum beam_role {
    BEAM_NOTHING,
    BEAM_FUNCTION,
    BEAM_FRAGMENT, /* code that the JIT shares between functions */
    BEAM_COLLECTOR_FRAGMENT,
    BEAM_SCHEDULER_LOOP,
};

/* Where the Erlang stack pointer is kept while the thread's own stack is in use. */
enum beam_keeper {
    BEAM_KEPT_NOWHERE,
    BEAM_KEPT_IN_FP,
    BEAM_KEPT_IN_PROCESS,
};

enum {
    BEAM_REGISTER_PROCESS = REGISTER_R13,
    BEAM_REGISTER_SCHEDULER_STACK = REGISTER_RBX, /* a little above the thread's stack pointer */
    BEAM_SCHEDULER_STACK_REACH = 256,
    BEAM_UNSET_WORDS = 64,
};

struct beam_site {
    enum beam_role role;
    enum beam_keeper keeper;
    bool may_follow_call;

    /*
     * A bit for each word from the Erlang stack pointer up that is about to be set or dropped.
     * Until then it may hold the return address of a call that is long over.
     */
    uint64_t unset_words;
};

/* Fills in all but the role. */
struct beam_site beam_site_examine(pid_t pid, uint64_t pc);

/* Whether the native code at `pc` is in a spin loop, or gives up the CPU. */
bool beam_is_spinning(struct machine_code *code, uint64_t pc);
