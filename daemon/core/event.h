/* What a source reports, in order of time. Times are CLOCK_MONOTONIC; pointers last one call. */
#pragma once

#include "bpf/events.h"
#include "daemon/core/capture.h"
#include "daemon/core/task.h"
#include "lib/trace/records.h"

enum event_kind {
    EVENT_SAMPLE,
    EVENT_WAIT_BEGIN, /* a `sample`, whose weight is the number of waits that it stands for */
    EVENT_WAKING,     /* a `sample` of the waker, likewise, unless `pid` is 0 */
    EVENT_WAIT_END,   /* `wait` */
    EVENT_WAIT_TAIL,  /* `wait`: the end of one whose stack was not sent */
    EVENT_MAP,
    EVENT_EXEC,   /* `name` */
    EVENT_RENAME, /* `name` */
    EVENT_FORK,   /* a new thread, or if pid = tid a new process */
    EVENT_EXIT,   /* of one thread */
    EVENT_BLIND,  /* the last five kinds may be missing from now until `blind_until` */
    EVENT_LOSS,
    EVENT_FAULT,      /* of the instruction at `fault_pc`; each at most once a second */
    EVENT_ALLOCATION, /* a `sample`, whose weight is its scale in WEIGHT_UNITs */
    EVENT_RELEASE,
    EVENT_COUNTED, /* a `sample` of the --event number `place`; its weight is in WEIGHT_UNITs */
};

/* An executable mapping, as the kernel describes it. */
struct mapped_file {
    uint64_t start, size, offset;
    dev_t device;
    uint64_t inode;
    uint64_t generation; /* 0 if unknown */
    uint64_t time;       /* when it was known to be mapped */
    const char *path;
    char access[5]; /* "r-xp"; only from /proc */
};

struct event_sample {
    uint64_t weight;
    enum trace_state state;
    uint32_t place;          /* equal for waits that are likely to have one stack */
    struct wait_cause cause; /* of a wait */
    struct allocation_facts allocation;
    pid_t woken_tid;    /* by a waker */
    const char *marker; /* an innermost frame that is not code, or NULL */
    size_t kernel_frame_count;
    const uint64_t *kernel_frames; /* innermost first */
    bool has_user_side;
    struct capture capture;
};

struct event {
    enum event_kind kind;
    uint64_t time;
    pid_t pid, tid;
    union {
        struct event_sample sample;
        struct mapped_file map;
        char name[TASK_NAME_SIZE];
        struct {
            pid_t pid, tid;
        } parent;
        uint64_t blind_until;
        uint64_t fault_pc;
        struct allocation_facts release;
        struct {
            uint32_t place;
            uint32_t scale; /* the number of waits that it was chosen to stand for; or 0 */
            struct wait_outcome outcome;
        } wait;
        struct {
            enum trace_loss_cause cause;
            uint64_t count;
            enum event_kind of; /* EVENT_SAMPLE stands for waits too */
            uint32_t kind;      /* of an EVENT_COUNTED */
        } loss;
    };
};

static inline bool event_has_sample(const struct event *event)
{
    return event->kind == EVENT_SAMPLE || event->kind == EVENT_WAIT_BEGIN ||
           event->kind == EVENT_WAKING || event->kind == EVENT_ALLOCATION ||
           event->kind == EVENT_COUNTED;
}

struct event_sink {
    void (*handle)(struct event_sink *self, const struct event *event);
};

static inline struct event loss_event(uint64_t time, enum trace_loss_cause cause, uint64_t count)
{
    return (struct event){.kind = EVENT_LOSS, .time = time, .loss = {cause, .count = count}};
}
