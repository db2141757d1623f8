/*
 * A runtime is a language implementation whose stacks or names the machine's conventions do not
 * explain. It is recognised from a process's mappings, and then takes every step of its walks.
 * A new one is a file or folder here, and a row in runtime.c. All of it is the draining thread's.
 */
#pragma once

#include "daemon/core/warnings.h"
#include "daemon/unwind/walk.h"

struct runtime;

struct runtime_operations {
    /* NULL unless this mapping shows the process to be of this runtime. Must be quick. */
    struct runtime *(*detect)(struct process *process, const struct mapping *mapping);

    /* Adds the frame that the walk stands at, and moves on; often by `walk_native_frame`. */
    enum step (*step)(struct runtime *runtime, struct walk *walk);

    /* For each later mapping. May be NULL. */
    void (*notice_mapping)(struct runtime *runtime, const struct mapping *mapping);

    /* Reads what it needs from the live process, before that can end. May be NULL. */
    void (*refresh)(struct runtime *runtime, uint64_t now);

    void (*destroy)(struct runtime *runtime);
};

/* Embedded in its implementation, and filled in after `detect`. */
struct runtime {
    const struct runtime_operations *operations;
    struct process *process;
    struct warnings *warnings;
};

extern const struct runtime_operations beam_runtime, ghc_runtime, go_runtime, perf_map_runtime;

/* For each mapping, once it is in `process->space`; also for those that a child inherits. */
void runtimes_notice_mapping(struct process *process, const struct mapping *mapping,
                             struct warnings *warnings);

/* At attach, and about ten times a second for each live process that has a runtime. */
void runtimes_refresh(struct process *process, uint64_t now);

/* At exec and after exit: frees `process->runtime`. */
void runtimes_forget(struct process *process);

/* Whether the mapping is of a file that could be the process's program, rather than a library. */
bool may_be_program(const struct mapping *mapping);
