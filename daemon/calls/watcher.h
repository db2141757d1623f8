/* The thread that follows one patient through exec and dlopen, patching new code before it runs. */
#pragma once

#include <semaphore.h>

#include "daemon/calls/patient.h"

struct watcher {
    struct patient patient;
    bool is_launched;

    pthread_t thread;
    bool has_thread;
    sem_t started;
    atomic_bool stopping;
    _Atomic uint64_t last_mapping; /* when code was last mapped, or 0 once that has been seen to */

    atomic_bool has_failed; /* in a way that ends the run */
    struct error failure;
};

/*
 * The patient is initialised. Returns once it is patched or, if `is_launched`, once its exec is
 * sure to be seen.
 */
bool watcher_start(struct watcher *watcher, struct error *error);

void watcher_notice_mapping(struct watcher *watcher);

/* Afterwards the patient is the caller's to operate on. */
void watcher_stop(struct watcher *watcher);
