/*
 * Samples that wait for the names of their code, as a JIT may list its functions only when it ends.
 * What is in the trace cannot be renamed. For the draining thread.
 */
#pragma once

#include "daemon/output/recorder.h"

/* Embedded in its user, with `release` set. */
struct postponed {
    void (*release)(struct postponed *self, const struct sample_parts *parts);
    uint64_t patience; /* how long a sample may wait; 0 for not at all */

    VECTOR(struct postponed_group) groups;
    size_t size; /* bytes */
};

/* Copies the sample if it is to wait, and returns whether it is. */
bool postponed_take(struct postponed *self, const struct sample_parts *parts);

/* Releases those that have nothing more to wait for, or have waited long enough. */
void postponed_advance(struct postponed *self, uint64_t now);

/* Releases all, with the names that there are now. Nothing is left to free. */
void postponed_flush(struct postponed *self);
