/* One process of kiri-helper, and the patience that is had with it. One thread at a time. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "lib/base/error.h"
#include "objects/tables/channel.h"

/* Why its channel broke. */
enum child_fate {
    CHILD_CRASHED, /* or ran out of memory, or sent nonsense */
    CHILD_OVERRAN, /* its allowance of CPU time */
    CHILD_STALLED,
    CHILD_KILLED, /* by somebody else */
};

/* Something to keep doing while a helper is waited for. Embedded in its implementation. */
struct chore {
    void (*run)(struct chore *self);
};

struct child {
    struct channel channel; /* whose waits give up on a process that is stalled or overruns */
    const char *role;
    int program_fd;
    pid_t pid; /* 0 if there is none */
    pid_t unreaped;
    struct chore *chore; /* or NULL */
    atomic_bool hurries; /* the user has asked to stop */

    /* Of the present task. */
    uint64_t input_size; /* the bytes that it has to read, which its allowance grows with */
    uint64_t cpu_at_start, cpu_last_seen, stalled_for;
    enum child_fate fate;
};

/* Opens the program, so that an upgrade cannot put one of another version in its place. */
void child_init(struct child *child, const char *role);
void child_deinit(struct child *child);

/* Starts a process, and waits until it is in its sandbox. After a failure, call `child_end`. */
bool child_start(struct child *child, struct error *error);

void child_begin_task(struct child *child, uint64_t input_size);

/* Each wait checks this, but a process that keeps talking causes none. */
bool child_is_within_allowance(struct child *child);

/* Kills the process, if there is one, and says what had become of it. */
enum child_fate child_end(struct child *child);

bool child_is_in_a_hurry(struct child *child);
