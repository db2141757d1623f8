/* The addresses that a halted process's signal handlers will return to. */
#pragma once

#include "daemon/calls/halt.h"
#include "daemon/calls/image.h"
#include "daemon/calls/thread_state.h"

struct resumptions {
    saved_contexts contexts; /* by pc */
    bool has_all_stacks;     /* false if the threads' own stacks were too large to search */
    bool complete;           /* false then, or if there was too much memory that fibers may use */
};

void resumptions_find(struct resumptions *found, const struct halt *halt,
                      const struct image *image);
void resumptions_deinit(struct resumptions *found);

/* Whether one lies in [start, end). */
bool resumptions_within(const struct resumptions *found, uint64_t start, uint64_t end);
