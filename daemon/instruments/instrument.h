/*
 * An instrument measures something that sampling cannot, in the processes named by --pid or in the
 * launched command. Each is a row of the table in instruments.c. Every operation runs on the
 * draining thread, where a long one delays samples; all but `attach` and `destroy` may be NULL.
 */
#pragma once

#include "daemon/output/recorder.h"
#include "daemon/process/object_store.h"
#include "daemon/target/scope.h"
#include "objects/tables/patch_plan.h"

struct instrument_options {
    const struct target_options *target;
    bool calls, callers;        /* --callers implies --calls */
    word_list call_globs;       /* empty: the main executable's functions */
    uint64_t allocation_period; /* bytes; 0 without --alloc */
    word_list tables;           /* each --table's argument */
};

struct instrument;

struct instrument_operations {
    /*
     * Starts measuring, before sampling does. If `held`, the process is the daemon's child, waiting
     * to exec the command just after this returns; it has no mappings yet. The session reaps it,
     * so look at its stops with WNOWAIT and leave its exit status alone. Failure ends the run.
     */
    bool (*attach)(struct instrument *self, struct process *process, bool held,
                   struct error *error);

    /*
     * After every `attach`, and before sampling starts: a process that descends from the named
     * process `ancestor` and existed already. Parents come before their children. It may run
     * another program, and may have ended by now, so a failure here costs at most a warning.
     */
    void (*attach_descendant)(struct instrument *self, struct process *process,
                              struct process *ancestor);

    /* For each executable mapping of any followed process: before `attach`, or within 10 ms. */
    void (*notice_mapping)(struct instrument *self, struct process *process,
                           const struct mapping *mapping);

    /* A followed process has been born, with its parent's mappings. */
    void (*notice_fork)(struct instrument *self, struct process *child, pid_t parent,
                        uint64_t time);

    /* A sample's frames, before they are recorded. It may change their addresses. */
    void (*notice_stack)(struct instrument *self, struct process *process, uint64_t time,
                         frames *stack);

    /*
     * The instruction at `pc` raised a SIGSEGV, SIGBUS, SIGFPE or SIGILL, and may never be
     * resumed. Each pc of a process is told at most once a second. Only with --calls and BPF.
     */
    void (*notice_fault)(struct instrument *self, struct process *process,
                         const struct mapping *mapping, uint64_t pc);

    /* Any followed process's image is gone: it called exec, or it ended and is about to be freed.
     */
    void (*forget)(struct instrument *self, struct process *process);

    /* Posts the figures so far; once a second, and before each rotation. Failure ends the run. */
    bool (*collect)(struct instrument *self, uint64_t now, struct error *error);

    void (*set_allocation_period)(struct instrument *self, uint64_t period);

    /* SIGUSR1. */
    void (*print)(struct instrument *self);

    /* Sampling has stopped: leaves the targets as they were, and posts the last figures. Always
     * called. */
    bool (*detach)(struct instrument *self, uint64_t now, struct error *error);

    void (*destroy)(struct instrument *self);
};

/* Embedded in its implementation. */
struct instrument {
    const struct instrument_operations *operations;
};

/* What an instrument borrows from the session. */
struct instrument_context {
    struct recorder *recorder;
    struct object_store *objects;
    int bell; /* -1 without --alloc or --table */
};

/*
 * Checks its options, and touches no target. It must not use the context before `attach`. Sets
 * `*instrument` to NULL if the options do not ask for it. Signals are blocked in every thread.
 */
typedef bool instrument_constructor(const struct instrument_options *options,
                                    struct instrument_context context,
                                    struct instrument **instrument, struct error *error);

instrument_constructor calls_create; /* --calls, --callers, --table, and the hooks of --alloc */
