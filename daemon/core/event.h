/* What a source reports, in order of time. Times are CLOCK_MONOTONIC; pointers last one call. */
#pragma once

#include "daemon/core/capture.h"
#include "daemon/core/task.h"
#include "lib/trace/records.h"

enum event_kind {
    EVENT_SAMPLE,
    EVENT_WAIT_BEGIN, /* a `sample`, with no weight yet */
    EVENT_WAIT_END,   /* `tail`: time in other short waits that this one stands for */
    EVENT_WAIT_TAIL,  /* `tail`: time in waits whose stacks were not sent */
    EVENT_MAP,
    EVENT_EXEC,   /* `name` */
    EVENT_RENAME, /* `name` */
    EVENT_FORK,   /* a new thread, or if pid = tid a new process */
    EVENT_EXIT,   /* of one thread */
    EVENT_BLIND,  /* the last five kinds may be missing from now until `blind_until` */
    EVENT_LOSS,
    EVENT_FAULT, /* of the instruction at `fault_pc`; each at most once a second */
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
    uint32_t place;     /* equal for waits that are likely to have one stack */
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
        struct {
            uint64_t weight;
            uint32_t place;
        } tail;
        struct {
            enum trace_loss_cause cause;
            uint64_t count;
        } loss;
    };
};

struct event_sink {
    void (*handle)(struct event_sink *self, const struct event *event);
};

static inline struct event loss_event(uint64_t time, enum trace_loss_cause cause, uint64_t count)
{
    return (struct event){.kind = EVENT_LOSS, .time = time, .loss = {cause, count}};
}
