/* What held threads up: waits, summed by function and reason, and stalls, one by one. */
#pragma once

#include "lib/base/vector.h"
#include "lib/trace/records.h"

enum {
    TRAIL_LENGTH = 16
};

/* The inner end of a stack, innermost first. It has only functions of mine, if there are any. */
struct trail {
    uint32_t functions[TRAIL_LENGTH];
    uint32_t count;
    bool goes_on;
};

enum wait_kind {
    WAIT_CONTENDED, /* or for input and output */
    WAIT_RUNNABLE,
    WAIT_IDLE,
    WAIT_KINDS,
};

struct lock_share {
    const char *name;
    uint64_t time;
};

struct waker {
    uint32_t function; /* 0: a timer, a device, or a process that was not followed */
    double time;       /* of the waits that it ended, estimated */

    /* The way in which it ended the most. */
    const char *thread_name;
    struct trail trail;
};

struct wait_row {
    uint32_t group, function;
    enum wait_kind kind;
    enum trace_reason reason;
    bool under_lock_call; /* the reason is no lock, but a function on the stack is taking one */
    uint64_t time, count, longest;
    struct trail trail; /* of the stack that waited most */

    VECTOR(struct lock_share) locks; /* the most time first, as are */
    VECTOR(struct waker) wakers;
    double wakers_time; /* their sum */
};

/* An unbroken stretch of one thread under one function. */
struct stall {
    uint32_t pid, tid;
    const char *thread_name, *host;
    struct trail trail;    /* starts with that function */
    uint64_t since, until; /* since the Unix epoch */
    uint64_t running;
    uint64_t waiting; /* with `running`, less than its length where samples have gaps */
    uint64_t usual;   /* the median of the other stretches there; 0 if there are none */
    bool is_idle;     /* it was mostly a wait for events or work */
};

struct delays {
    VECTOR(struct wait_row) waits; /* by kind, then the most time first */
    uint64_t time_by_kind[WAIT_KINDS];
    VECTOR(struct stall) stalls; /* the most remarkable first */
};

void delays_deinit(struct delays *delays);

/* Gives each function the id at its index. */
void delays_renumber(struct delays *delays, const uint32_t *ids);

/* "Contention and I/O" */
const char *wait_kind_title(enum wait_kind kind);

/* "page fault", "lock (poll)"; "" if it was not recorded. */
const char *wait_row_reason(const struct wait_row *row);

/* The offsets from `origin` that select a stall's samples and no others, as --from and --to. */
struct stall_range {
    char from[32], to[32];
};

struct stall_range stall_range(const struct stall *stall, uint64_t origin);

#define STALLS_CAVEAT "Samples cannot tell one long call from several in a row."
#define NOBODY_FOLLOWED "a timer, a device or a process that was not recorded"
