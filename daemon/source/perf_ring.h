/* One CPU's perf_event ring, and the records about processes that both sources get through it. */
#pragma once

#include <linux/perf_event.h>

#include "daemon/source/event_queue.h"
#include "lib/base/cursor.h"
#include "lib/base/error.h"

/* A disabled CPU-time timer that also reports forks, execs, executable mappings and exits. */
struct perf_event_attr timer_attributes(uint64_t period);

/* Returns a descriptor, or -1 with errno. */
int perf_event_open(struct perf_event_attr *attributes, pid_t tid, int cpu);

struct perf_ring {
    struct perf_event_mmap_page *page; /* NULL if not mapped */
    size_t size;
    uint64_t last_time;
    uint64_t throttled_since; /* 0 unless a followed thread is being throttled */
};

/* `size` is a power of two. Leaves the cause in errno. */
bool perf_ring_map(struct perf_ring *ring, int fd, size_t size);
void perf_ring_unmap(struct perf_ring *ring);

/* The fields that begin a sample and end every other record. */
struct record_identity {
    uint32_t pid, tid;
    uint64_t time, event_id;
};

/* What a source tells a ring about its records. */
struct perf_consumer {
    struct event_queue queue;
    uint64_t period;
    size_t largest_record;

    bool (*follows)(struct perf_consumer *self, pid_t pid);

    /* NULL if samples go another way. */
    void (*take_sample)(struct perf_consumer *self, struct record_identity identity,
                        struct cursor body);
};

/* Empties the ring into the consumer's queue. */
void perf_ring_drain(struct perf_ring *ring, struct perf_consumer *consumer);
