/*
 * What a runtime's two halves tell each other. The daemon gives each process's capture its
 * settings, and the capture adds sections to the message.
 */
#pragma once

#include <linux/types.h>

#include "bpf/runtimes/beam_terms.h"

/* Those that need more of a thread than its native stack. Each has a file here. */
#define EACH_CAPTURING_RUNTIME(row) row(beam) row(ghc) row(go)

#define CAPTURE_NUMBER(name) CAPTURE_##name,
enum capture_number {
    EACH_CAPTURING_RUNTIME(CAPTURE_NUMBER) CAPTURE_COUNT
};

/* Offsets along the way from a thread to the stack of the Erlang process that it runs. */
struct beam_settings {
    __s32 scheduler;       /* from the thread pointer */
    __u32 current_process; /* in the scheduler */
    __u32 stack_pointer;   /* in the process, just after its heap pointer */
    __u32 stack_end;
    __u32 registration, dictionary, initial_call; /* in the process; 0 until they are found */
    __u32 initial_call_key;                       /* the atom '$initial_call', or 0 */
};

struct ghc_settings {
    __u64 code_start, code_size; /* of the run-time system */
    __u64 main_base_register;    /* 0 if unknown */
    __u64 enter_frame;
};

struct go_settings {
    __s64 goroutine; /* from the thread pointer; 0 if unknown */
};

#define CAPTURE_SETTINGS(name) struct name##_settings name;

/* Of one process. All zero: it has native stacks only. */
struct runtime_settings {
    __u64 active; /* a bit for each capture_number */
    EACH_CAPTURING_RUNTIME(CAPTURE_SETTINGS)
};

enum section_kind {
    SECTION_MEMORY, /* a copy of the target's */
    SECTION_BEAM,
    SECTION_BEAM_FUNS,
    SECTION_GO,
};

/* Of a scheduler thread. */
struct beam_section {
    __u64 process;       /* 0 between processes */
    __u64 stack_pointer; /* as last stored in the process */
    __u64 name;          /* the atom that it is registered as, or 0 */
    struct beam_call initial_call;
};

/* One on the Erlang stack. The collector will have moved it by the time the daemon looks. */
struct beam_fun {
    __u64 slot, entry;
};

/* Of a thread that has a goroutine. */
struct go_section {
    __u64 stack_low, stack_high;
    __u64 saved_sp, saved_pc, saved_fp; /* as it last left its stack */
    __u64 system_sp;                    /* where work on the thread's own stack starts */
};
