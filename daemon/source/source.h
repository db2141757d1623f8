/* A source takes samples, and reports them in order with the changes to the sampled processes. */
#pragma once

#include "daemon/core/event.h"
#include "daemon/core/warnings.h"
#include "daemon/process/process.h"
#include "daemon/source/event_kinds.h"
#include "daemon/target/scope.h"
#include "lib/base/error.h"

struct source_options {
    enum target_kind target;
    uint64_t frequency;
    uint64_t max_stack;
    bool wall, allocations;
    VECTOR(struct counted_event) events;
    bool faults;                  /* report them, if the source can */
    bool no_children;             /* descendants that exist already are not followed */
    const char *flag_needing_bpf; /* of another part of the daemon, or NULL */
};

struct source;

struct source_operations {
    /* Reports on this process and its future children from now on; if `held`, from its exec. */
    bool (*follow)(struct source *self, pid_t pid, bool held, struct error *error);

    void (*set_sampling)(struct source *self, bool on);

    /* Passes on what has happened, and returns the time up to which that is complete. */
    uint64_t (*drain)(struct source *self, struct event_sink *sink);

    /* All-zero settings remove the earlier ones. May be NULL. */
    void (*set_settings)(struct source *self, pid_t pid, const struct runtime_settings *settings);

    /* How much to copy of the process's stacks whose top is not known; 0 for the default. May be
     * NULL. */
    void (*set_window)(struct source *self, pid_t pid, uint32_t size);

    /* Reports what hooks ring this bell for. NULL without BPF. */
    bool (*listen)(struct source *self, int bell, struct error *error);

    void (*close)(struct source *self);
};

/* Embedded in its implementation. */
struct source {
    const struct source_operations *operations;
    uint64_t features; /* of enum trace_feature */
    uint64_t max_stack;
    struct warnings *warnings; /* its user sets this before the first drain */

    /* The next drain is due at `deadline`, or when `wake_fd` is readable but not before
     * `rest_until`. */
    int wake_fd;
    uint64_t deadline, rest_until;
};

/* BPF where allowed, else plain perf_event, which sets `*notice` to a sentence to be freed. */
struct source *source_open(const struct source_options *options, uint64_t cgroup_id, char **notice,
                           struct error *error);

struct source *bpf_source_open(const struct source_options *options, uint64_t cgroup_id,
                               struct error *error);
struct source *perf_source_open(const struct source_options *options, struct error *error);

/*
 * A period 2% to 12% off the nominal one, at random. Work that repeats at the nominal rate, or at
 * any other, then drifts past the samples rather than falling into step with them.
 */
uint64_t varied_period(uint64_t frequency);
