/* Instructions, from a file or a live process, and the rules that can be read off them. */
#pragma once

#include <sys/types.h>

#include "daemon/unwind/rule.h"

/* Embedded in its implementation. */
struct machine_code {
    /* Returns how many bytes it got. */
    size_t (*read)(struct machine_code *code, uint64_t address, void *bytes, size_t size);

    /* The rule that CFI gives, to be released with `rule_deinit`. NULL for generated code. */
    struct rule (*describe)(struct machine_code *code, uint64_t address);

    uint64_t entry; /* where a program starts, or 0 */
};

/* The memory of a process as it is now, which may be a little after the sample. */
struct live_code {
    struct machine_code code;
    pid_t pid;
    bool was_read; /* some read succeeded */
};

struct live_code live_code_of(pid_t pid);

/*
 * The best rule for a frame at `pc`, which is a return address unless `exact`: that of a landmark,
 * else CFI's, else one inferred from the instructions, else none.
 */
struct rule machine_code_rule(struct machine_code *code, uint64_t pc, bool exact);
