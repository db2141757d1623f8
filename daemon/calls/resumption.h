/* The addresses that a halted process's signal handlers will return to. */
#pragma once

#include "daemon/calls/halt.h"
#include "daemon/calls/image.h"
#include "daemon/calls/thread_state.h"

struct resumptions {
    saved_contexts contexts; /* by pc */
    bool complete;           /* false if there was too much memory in which one could lie */
};

void resumptions_find(struct resumptions *found, const struct halt *halt,
                      const struct image *image);
void resumptions_deinit(struct resumptions *found);

/* Whether one lies in [start, end). */
bool resumptions_within(const struct resumptions *found, uint64_t start, uint64_t end);
