/* The files that targets have mapped, and their plans, which helpers make meanwhile. For any
 * thread. */
#pragma once

#include <pthread.h>

#include "daemon/inject/patch/stub_list.h"
#include "daemon/process/object_store.h"

enum {
    PLANNER_COUNT = 2 /* so that a small library need not wait for a large one */
};

/* Lasts as long as all plans do. The rest does not change once it is ready. */
struct plan {
    uint32_t number;
    struct object *object;
    enum object_role role;
    atomic_bool is_ready;

    byte_vector bytes;
    struct patch_plan table;
    struct stub_list stubs;
};

struct plans {
    word_list globs, tables;
    bool counts, callers, samples_allocations;
    int wake_fd; /* an eventfd to raise when a plan gets ready */

    struct warnings *warnings;
    struct helpers helpers;
    pthread_t planners[PLANNER_COUNT];
    size_t planner_count;

    pthread_mutex_t store_lock;
    struct object_store store;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    VECTOR(struct object *) files;
    VECTOR(struct plan *) all;
    size_t taken; /* by the planners */
    atomic_size_t finished;
    bool is_closing;
};

/* Fill in the fields up to `wake_fd`, and zero the rest. Close it even after a failure. */
bool plans_open(struct plans *plans, struct error *error);
void plans_close(struct plans *plans);

/* As `object_store_get`. */
struct object *plans_object(struct plans *plans, const struct process *process,
                            const struct mapped_file *map);

/* The daemon is told of each file at its first use. */
uint32_t plans_file_number(struct plans *plans, struct object *object);

/* Never waits. */
struct plan *plans_get(struct plans *plans, struct object *object, enum object_role role);

/* Whether it is ready by then. */
bool plans_await(struct plans *plans, const struct plan *plan, uint64_t deadline);

/* For "cannot ... in pid 7". */
static inline const char *plans_purpose(const struct plans *plans)
{
    return plans->counts         ? "count calls"
           : plans->tables.count ? "keep tables"
                                 : "sample allocations";
}

/* Passes on what the helpers have warned of. */
void plans_post_warnings(struct plans *plans);
