/* What the daemon has learnt about where a process keeps its stacks. All zero: native ones only. */
#pragma once

#include <linux/types.h>

enum hinted_runtime {
    HINTS_BEAM = 1,
    HINTS_GHC,
    HINTS_GO,
};

/* Offsets along the way from a thread to the stack of the Erlang process that it runs. */
struct beam_hints {
    __s32 scheduler;       /* from the thread pointer */
    __u32 current_process; /* in the scheduler */
    __u32 stack_pointer;   /* in the process, just after its heap pointer */
    __u32 stack_end;
};

struct ghc_hints {
    __u64 code_start, code_size; /* of the run-time system */
    __u64 main_base_register;    /* 0 if unknown */
};

struct stack_hints {
    __u64 runtime;
    struct ghc_hints ghc;
    struct beam_hints beam;
};
