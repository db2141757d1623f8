/* An arena's counters and gates, which we share with its process. They outlast the process. */
#pragma once

#include "daemon/inject/patch/arena.h"
#include "lib/base/intern.h"

struct counters {
    atomic_uint references; /* a forked child has its parent's until it gets its own */
    struct counter_layout layout;
    int fd;
    ino_t inode;
    uint8_t *memory;
    uint64_t reopening, reopening_delay; /* of gates that a thread has given up on */
    atomic_uint timeouts;                /* how often one has */

    struct intern_table edges;
    VECTOR(uint64_t) taken; /* for each stub, then for each edge */
};

/* Puts new ones in the arena's place for them, and lets the process own its cells. */
struct counters *counters_create(const struct arena *arena, struct counter_layout layout,
                                 struct borrower *borrower, struct error *error);
void counters_release(struct counters *counters);

/* Whether these are the arena's. */
bool counters_are_in(const struct counters *counters, const struct arena *arena,
                     const struct process_memory *memory);

struct increase {
    uint32_t stub;
    bool by_caller;
    uint64_t return_address, count;
};

typedef VECTOR(struct increase) increase_list;

/* Appends what has been counted since the last time. */
void counters_take(struct counters *counters, increase_list *increases);

/* Gives the memory back, should the process keep it mapped. */
void counters_discard(struct counters *counters);

/* A bit for each gate at which a thread has waited since the last time. */
unsigned counters_take_rings(struct counters *counters);

/* Whether a thread waits at the gate now, and has a CPU. */
bool counters_sees_waiter(struct counters *counters, unsigned gate);

/* Lets those that wait there go on. */
void counters_open_gate(struct counters *counters, unsigned gate);

void counters_set_period(struct counters *counters, uint64_t period);
void counters_set_gates(struct counters *counters, enum gate_bypass bypass);
bool counters_gates_are_in_use(const struct counters *counters);

/* Puts gates that a thread has given up on to use again, ever later. True when it first sees that.
 */
bool counters_reopen_gates(struct counters *counters, uint64_t now);
