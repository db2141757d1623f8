/*
 * The courier hands each undelivered trace to the --on-rotate program, one at a time and on a
 * thread of its own. It makes rounds of the folder from oldest to newest. After a failure it pauses
 * and goes on to the next trace, so one that can never be delivered holds up no other.
 */
#pragma once

#include "daemon/rotation/folder.h"

struct courier;

/* In nanoseconds. */
struct courier_patience {
    uint64_t run;                        /* after this long, the program is taken to hang */
    uint64_t first_pause, longest_pause; /* the pause doubles with each failure in a row */
    uint64_t last_round;                 /* how long courier_stop may spend delivering */
};

/* Borrows `folder` and `program`. */
struct courier *courier_start(const struct folder *folder, const char *program,
                              struct courier_patience patience, struct error *error);

/* Says that there is a new trace. Never blocks. */
void courier_notify(struct courier *courier);

/* Makes a last round, says what is left, and frees the courier. */
void courier_stop(struct courier *courier);
