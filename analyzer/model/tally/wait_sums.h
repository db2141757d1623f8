/* Waits, summed by stack, reason and lock, and each such sum by who ended them. */
#pragma once

#include "analyzer/model/tally/wait_roles.h"

struct wait_sum {
    uint32_t stack;
    uint32_t lock; /* in `locks`, plus one; 0 for none */
    struct wait_meaning meaning;
    uint64_t time, count, longest;
};

struct waker_sum {
    uint32_t wait;
    uint32_t frame, releaser; /* 0 if no followed thread ended them */
    const char *thread_name;
    double time;
};

struct wait_sums {
    VECTOR(struct wait_sum) waits;
    VECTOR(struct waker_sum) wakers;
    VECTOR(struct open_wait) open; /* by thread */
    struct intern_table wait_ids, waker_ids, locks;
};

void wait_sums_deinit(struct wait_sums *sums);

/* A waiting sample, in the tally's terms. */
struct wait_piece {
    const struct trace_wait *wait;
    uint32_t thread;
    uint32_t stack;        /* only if it is selected */
    uint64_t time, length; /* the selected parts of its weight, and of its own wait so far */
    uint32_t waker_thread, waker_frame;
};

void wait_sums_add(struct tally *tally, const struct wait_piece *piece);

/* Whether the thread's latest selected wait has yet to end. */
bool wait_sums_is_open(const struct wait_sums *sums, uint32_t thread);

/* For a piece after the selected time, which may still tell who ended that wait. */
void wait_sums_end(struct tally *tally, const struct wait_piece *piece);
