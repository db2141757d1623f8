/*
 * The delivery queue hands each undelivered trace to the --on-rotate program, one at a time and on
 * a thread of its own. It makes rounds of the folder from oldest to newest. After a failure it
 * pauses and goes on to the next trace, so one that can never be delivered holds up no other.
 */
#pragma once

#include "daemon/output/rotation/folder.h"

struct delivery_queue;

/* In nanoseconds. */
struct delivery_patience {
    uint64_t run;                        /* after this long, the program is taken to hang */
    uint64_t first_pause, longest_pause; /* the pause doubles with each failure in a row */
    uint64_t last_round;                 /* how long delivery_queue_stop may spend delivering */
};

/* Borrows `folder` and `program`. */
struct delivery_queue *delivery_queue_start(const struct folder *folder, const char *program,
                                            struct delivery_patience patience, struct error *error);

/* Says that there is a new trace. Never blocks. */
void delivery_queue_notify(struct delivery_queue *queue);

/* Makes a last round, says what is left, and frees the delivery queue. */
void delivery_queue_stop(struct delivery_queue *queue);
