/* Holds events from several rings until they can be passed on in order of time. */
#pragma once

#include "daemon/core/event.h"

struct event_queue {
    VECTOR(struct queued_event *) events;
    size_t next; /* those before it are gone */
    bool sorted;
    uint64_t pushed;
};

void event_queue_deinit(struct event_queue *queue);

/* Copies the event, with a mapping's path or a sample's first region. */
void event_queue_push(struct event_queue *queue, const struct event *event);

bool event_queue_holds(const struct event_queue *queue, enum event_kind kind, pid_t tid);

/* Passes on those up to `time`. */
void event_queue_release(struct event_queue *queue, uint64_t time, struct event_sink *sink);
