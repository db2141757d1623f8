/* What a worker does with a counted process. Each job leaves no thread held. */
#pragma once

#include "daemon/inject/guardian/counted_process.h"

/* Patches a process that was running already, and answers the daemon. */
void job_attach(struct counted_process *self);

/* Patches objects that no gate has announced, or whose plans came too late. */
void job_look(struct counted_process *self);

/* Answers the daemon, and follows a command into its program. */
void job_launch(struct counted_process *self);

/* Deals with the threads that wait at gates. */
void job_gates(struct counted_process *self);

/* Patches an Erlang VM's new modules, and lets the thread that loads one go on. */
void job_modules(struct counted_process *self);

/* Takes out every patch, however long the process makes it wait. */
void job_restore(struct counted_process *self);

/* --- Shared by the jobs --- */

enum occasion {
    OCCASION_ATTACH,  /* the daemon waits, and so do we for the plans */
    OCCASION_LOOK,    /* nobody waits */
    OCCASION_LOADING, /* a thread is held, and its new code has not run */
    OCCASION_START,   /* likewise the only one, while the loader is at work */
};

/* Patches each object of the last look that has not been dealt with. */
bool patch_new_objects(struct counted_process *self, enum occasion occasion, struct error *error);

/* Ends the recording if `is_fatal`, and else warns. Silent if the process or the guardian has left.
 */
void report_trouble(struct counted_process *self, bool is_fatal, const struct error *error);

/* The borrower's patience while calls are counted. */
enum patience patience_of_counting(struct borrower *borrower, uint64_t waited);
