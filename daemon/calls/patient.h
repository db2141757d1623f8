/*
 * A patient is a process whose calls are counted: its objects, and the arenas that are in it. One
 * thread at a time operates on it. Reporting counts and resolving stubs are safe from any other.
 */
#pragma once

#include <pthread.h>

#include "daemon/calls/arena.h"
#include "daemon/calls/survey.h"
#include "daemon/output/recorder.h"

struct patient {
    struct process process; /* only its pid and root */
    int pidfd;
    struct recorder *recorder;
    struct selection selection;
    bool callers;

    struct object_store objects;
    VECTOR(struct known_object) known;
    VECTOR(struct loaded_object) loaded;
    size_t counted, refused; /* functions */
    uint64_t longest_stop;
    bool was_changed; /* so there is something to undo */

    pthread_mutex_t lock; /* held to change what follows, and by other threads to read it */
    struct image image;
    arena_list arenas;
    arena_list retired; /* kept a while, for samples that are still on their way */
    bool is_final;      /* the last counts have been reported */

    struct stub_resolver resolver;
};

/* `selection` is copied, and what it refers to is borrowed. Takes over `pidfd`. */
void patient_init(struct patient *patient, pid_t pid, int pidfd, struct recorder *recorder,
                  const struct selection *selection, bool callers);
void patient_deinit(struct patient *patient);

/* Runs `job` in a halt of the patient, which is its context. */
bool patient_halt(struct patient *patient, halt_job *job, struct error *error);

/* Takes a new look at its memory, and retires the arenas of objects that have gone. */
bool patient_look(struct patient *patient, struct error *error);

/* Whether the last look showed an object that has not been dealt with. */
bool patient_has_new_objects(const struct patient *patient);

/*
 * Deals with those, halting every thread if there is something to patch. If `late`, their code may
 * have run already, and the trace says so.
 */
bool patient_patch(struct patient *patient, struct halt *halt, bool late, struct error *error);

/* Reports the calls since the last time. */
void patient_report(struct patient *patient, uint64_t now, bool is_final);

/* Puts the original bytes back, and unmaps what no thread can come back to. */
bool patient_restore(struct patient *patient, struct error *error);
