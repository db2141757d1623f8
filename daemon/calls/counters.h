/* The daemon's side of the shared memory. The target may write anything there, at any time. */
#pragma once

#include "daemon/calls/candidate.h"
#include "daemon/calls/layout.h"
#include "lib/base/error.h"
#include "lib/base/intern.h"

struct counters {
    struct layout layout;
    int fd;
    uint64_t inode;
    uint8_t *memory;           /* NULL until opened */
    struct intern_table edges; /* keys */
    VECTOR(uint64_t) taken;    /* what has been reported: for each stub, then for each edge */
};

/* Takes hold of an empty memfd that is open in `tid`, gives it its size and seals that. */
bool counters_open(struct counters *counters, const struct layout *layout, pid_t tid, int their_fd,
                   struct error *error);

/* Frees the blocks' pages, which the target or its children may still have mapped. */
void counters_close(struct counters *counters);

struct increase {
    uint32_t stub;
    bool by_caller;
    uint64_t return_address;
    uint64_t count;
};

typedef VECTOR(struct increase) increase_list;

/* Appends what has been counted since the last time. No call is in two increases. */
void counters_take(struct counters *counters, increase_list *increases);

struct gate_state *counters_gate(const struct counters *counters, enum gate gate);
