/*
 * A process that the guardian looks after: its objects, and the patches that are in it. One worker
 * thread at a time does its jobs, while the guardian's main thread reads its counters.
 */
#pragma once

#include "daemon/inject/guardian/erlang.h"
#include "daemon/inject/guardian/plans.h"
#include "daemon/inject/guardian/protocol.h"
#include "daemon/inject/tables/keeper.h"

/* Bits, in the order in which they are done. */
enum job {
    JOB_LAUNCH = 1,
    JOB_ATTACH = 2,
    JOB_GATES = 4,
    JOB_MODULES = 8,
    JOB_LOOK = 16,
    JOB_RESTORE = 32,
};

struct counted_patch {
    struct patch patch;
    const struct plan *plan;
    struct kept_tables *tables; /* or NULL */
    bool is_inherited;          /* the counters are another process's */
    uint64_t reported;          /* the time up to which its calls are */
    uint64_t retired; /* when its object went, or 0. Forked children may use its counters longer */
};

/* An object at an address, whose plan has been carried out as far as it can be. */
struct loaded_object {
    const struct plan *plan;
    uint64_t bias;
    uint64_t arena; /* its code, or 0 */
};

/* What all counted processes have in common. */
struct roster {
    struct plans plans;
    struct keeper *keeper; /* NULL without --table */
    uint32_t gate_spins;
    atomic_uint_fast64_t period; /* of the hooks */
    bool is_launch; /* the processes were started to be counted, so they wait for their plans */
    atomic_bool is_leaving;
    atomic_bool has_reported_all;

    pthread_mutex_t lock;
    VECTOR(struct counted_process *) processes; /* only the main thread changes this */
};

struct counted_process {
    pid_t pid;
    int pidfd;
    struct roster *roster;

    atomic_uint jobs;         /* that are still to do */
    atomic_bool is_wanted;    /* otherwise it is a child that matters only if it has our patches */
    atomic_bool is_heir;      /* it has inherited counters, or has not been looked at */
    atomic_bool awaits_plans; /* so it is looked at again when one is ready */
    atomic_bool is_lingering; /* it cannot be restored yet, and the daemon has been told */
    atomic_bool wants_another_look, has_rung_for_module;
    atomic_bool worker_is_done;

    /* The main thread's. */
    pthread_t worker;
    bool has_worker;
    uint64_t look_due, ended;
    size_t seen_plans;

    /* The worker's. */
    struct borrower borrower;
    struct order unanswered; /* its pid is 0 if there is none */
    bool is_named;
    bool is_given_up;           /* until its next exec */
    bool is_late;               /* its code has had a chance to run unpatched */
    struct counters *unheld_at; /* whose loader gate has a thread that may not be held; or NULL */
    bool had_arenas, may_lock_all;
    int claim; /* a lock that keeps other guardians off; -1 until it is held */
    VECTOR(struct loaded_object) loaded;

    /* The worker changes these with the roster's lock held. */
    struct address_space space; /* the code that comes from files */
    VECTOR(struct counted_patch *) patches;
    struct erlang_vm *erlang; /* or NULL */
};

/* NULL if it has gone. */
struct counted_process *counted_process_create(struct roster *roster, pid_t pid);
void counted_process_destroy(struct counted_process *self);

bool counted_process_has_ended(const struct counted_process *self);

/* It has ended or is about to, which explains any failure. */
bool counted_process_is_ending(const struct counted_process *self);

/* --- For its worker --- */

/* Answers the order that the daemon waits for, if there is one. */
void counted_process_answer(struct counted_process *self);

/* Takes the claim, unless it is held. With `waits`, gives a guardian that is leaving time to yield.
 */
bool counted_process_claim(struct counted_process *self, bool waits, struct error *error);
void counted_process_unclaim(struct counted_process *self);

/* Whether another of the roster has the same memory, and deals with it. */
bool counted_process_is_twin(const struct counted_process *self);

/* Opens its memory afresh, retires the patches of objects that have gone, and finds inherited ones.
 */
bool counted_process_look(struct counted_process *self, struct error *error);

/* Takes over the patch, and tells the daemon. */
void counted_process_add_patch(struct counted_process *self, struct counted_patch *patch);

/* The live patch with that arena, or NULL. */
struct counted_patch *counted_process_patch_at(const struct counted_process *self, uint64_t code);

/* Whether any of its live patches counts calls. */
bool counted_process_counts(const struct counted_process *self);

/* For the patch with the loader's gate, if there is one. `arena` may be NULL. */
struct loader_guard counted_process_guard(const struct counted_process *self, uint64_t *arena);

/* --- With the roster's lock held --- */

/* Reports the calls since the last time, and frees patches that nobody can count in any more. */
void counted_process_report(struct counted_process *self, uint64_t now);

/* Its program has gone. */
void counted_process_retire(struct counted_process *self, uint64_t now);
