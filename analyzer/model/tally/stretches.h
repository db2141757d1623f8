/*
 * Follows each thread's stack from sample to sample. A stretch is a time for which one path, a
 * chain of functions from the outermost, stayed on it. The lengths of all are counted, and the
 * longest of each path are kept.
 */
#pragma once

#include "analyzer/model/moment.h"
#include "analyzer/model/tally/wait_roles.h"

/* What the samples of some time add up to. */
struct activity {
    uint64_t all, waiting;
    uint64_t idle, contended; /* parts of `waiting`; a sleep is neither */
    uint64_t changes;         /* of stack */
};

struct stretch {
    uint32_t thread, path;
    struct span span;
    struct activity activity;
};

struct length_sum {
    uint64_t count, time;
};

struct stretch_path {
    uint32_t parent, depth;
    uint32_t frame; /* one of the tally's that is this path, whatever its lines */
    bool is_rootless;
    struct length_sum brief; /* its stretches that were too short to be stalls */
    uint64_t least_kept;
};

struct followed_thread {
    struct span span; /* of its samples */
    struct activity activity;
    uint32_t path;
    bool was_rootless;
    VECTOR(struct opening) openings; /* the outermost first */
};

struct stretches {
    VECTOR(struct stretch_path) paths;
    VECTOR(uint32_t) path_of_frame;
    VECTOR(struct followed_thread) threads;
    VECTOR(struct stretch) kept;
    VECTOR(struct length_sum) sums; /* of a path's long stretches, by thread and by length */
    struct intern_table path_ids, sum_ids;
    uint64_t period;
};

void stretches_deinit(struct stretches *stretches);

struct stretch_sample {
    uint32_t thread, frame;
    struct span span; /* that it tells of the thread itself */
    uint64_t period;
    const struct trace_wait *wait; /* NULL if the thread was running */
};

void stretches_add(struct tally *tally, const struct stretch_sample *sample);

/* Ends the stretches that are still open. */
void stretches_finish(struct stretches *stretches);

/* The path's stretches in that thread that were long enough to be stalls. */
struct length_sum stretches_in_thread(const struct stretches *stretches,
                                      const struct stretch *stretch);

/* The path's other stretches, in any thread: their number, and their median as the time. */
struct length_sum stretches_usual(const struct stretches *stretches, const struct stretch *stretch);
