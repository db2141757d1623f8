/*
 * A relay stands between the recorder and a pipe or socket whose reader may stall. Its thread takes
 * all that is written at once, and keeps it until the reader is ready. So a slow reader costs no
 * samples, and a stalled one cannot keep the daemon from stopping.
 */
#pragma once

#include <stdint.h>

#include "lib/base/error.h"

struct relay;

/* Takes over `fd`, and borrows `name`. */
struct relay *relay_start(int fd, const char *name, struct error *error);

/* The descriptor to write to. Writes fail once the reader has left. */
int relay_input(const struct relay *relay);
void relay_end_input(struct relay *relay);

enum relay_state {
    RELAY_BUSY,
    RELAY_DONE, /* the input has ended, and the reader has all of it */
    RELAY_FAILED,
};

/* If busy, sets since when the reader has taken nothing; if failed, the error. */
enum relay_state relay_check(const struct relay *relay, uint64_t *stalled_since,
                             struct error *error);

/* Drops what the reader has not taken. */
void relay_destroy(struct relay *relay);
