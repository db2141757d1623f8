/*
 * What a runtime's two halves tell each other. The daemon gives each process's capture its
 * settings, and the capture adds sections to the message.
 */
#pragma once

#include <linux/types.h>

#include "bpf/runtimes/beam_terms.h"

/* Those that need more of a thread than its native stack. Each has a file here. */
#define EACH_CAPTURING_RUNTIME(row) row(beam) row(ghc) row(go) row(python) row(v8)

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
    __u64 main_base_register; /* 0 if unknown */
    __u64 enter_frame;
};

struct go_settings {
    __s64 goroutine; /* from the thread pointer; 0 if unknown */
};

enum {
    PYTHON_THREAD_SLOTS = 2,
    PYTHON_FRAME_WORDS = 10, /* the most that is read of a frame */
    PYTHON_CODE_START = 16,  /* where the part that is read of a code object starts */
    PYTHON_CODE_WORDS = 16,
};

/* How a frame shows that C code called it. */
enum python_entry {
    PYTHON_ENTRY_ALWAYS, /* 3.10 */
    PYTHON_ENTRY_FLAG,   /* 3.11 */
    PYTHON_ENTRY_OWNER,  /* its caller is a stand-in, which lies on the native stack */
};

/* Offsets in CPython's structures. Those in a frame count from `frame_start`. */
struct python_settings {
    __u64 interpreters;                      /* the address of their list's head */
    __s32 thread_slots[PYTHON_THREAD_SLOTS]; /* from the thread pointer; 0 if unknown */
    __u32 next_interpreter, first_thread, is_collecting;
    __u16 next_thread, thread_interpreter, thread_id;
    __u16 thread_frame;  /* 0 if it is in the C frame */
    __u16 thread_cframe; /* 0 from 3.13 on */
    __u16 cframe_frame, cframe_previous;
    __u16 code_file, code_name, code_line_table, code_first_line;
    __u16 code_instructions; /* 0 if a frame has its instruction's index, not its address */
    __u8 frame_start, frame_words;
    __u8 frame_previous, frame_code, frame_globals, frame_instruction, frame_entry;
    __u8 entry; /* enum python_entry */
    __u16 ascii_header, unicode_header;
};

/* Offsets along the way from a closure to its script. */
struct v8_settings {
    __u32 closure_function, function_script;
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
    SECTION_PYTHON,
    SECTION_V8,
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
    __u64 saved_sp, saved_pc, saved_fp, saved_link; /* as it last left its stack */
    __u64 system_sp; /* where work on the thread's own stack starts */
};

enum python_flags {
    PYTHON_NO_CODE = 1 << 0,   /* a stand-in */
    PYTHON_SAME_CODE = 1 << 1, /* as the last frame that had any; no text follows */
    PYTHON_SAME_FILE = 1 << 2, /* likewise; only the name follows */
    PYTHON_OUTERMOST = 1 << 3,
    PYTHON_COLLECTING = 1 << 4, /* some thread of its interpreter is collecting garbage */
};

struct python_text {
    __u16 size;
    __u16 width; /* of a character; 0 if it was no string */
};

/* The section has one for each frame, innermost first, followed by its name and its file's. */
struct python_frame {
    __u64 anchor; /* if C called it: an address within the native frame that evaluates it */
    __u64 code, globals, line_table;
    __s32 instruction; /* in bytes; negative before the first */
    __u32 first_line;
    struct python_text name, file;
    __u64 flags;
};
