#include "daemon/source/event_queue.h"

struct queued_event {
    struct event event;
    uint64_t order; /* settles ties */
    uint8_t payload[];
};

void event_queue_deinit(struct event_queue *queue)
{
    for (size_t i = queue->next; i < queue->events.count; i++)
        free(queue->events.items[i]);
    vector_deinit(&queue->events);
}

static struct queued_event *with_payload(const struct event *event, const void *bytes, size_t size)
{
    struct queued_event *queued = reallocate(NULL, 1, sizeof(*queued) + size);

    queued->event = *event;
    if (size)
        memcpy(queued->payload, bytes, size);
    return queued;
}

static struct queued_event *with_regions(const struct event *event)
{
    const struct capture *capture = &event->sample.capture;
    size_t size = 0;

    for (size_t i = 0; i < capture->region_count; i++)
        size += capture->regions[i].size;

    struct queued_event *queued = reallocate(NULL, 1, sizeof(*queued) + size);
    uint8_t *next = queued->payload;

    queued->event = *event;
    for (size_t i = 0; i < capture->region_count; i++) {
        queued->event.sample.capture.regions[i].bytes = next;
        if (capture->regions[i].size)
            next = mempcpy(next, capture->regions[i].bytes, capture->regions[i].size);
    }
    return queued;
}

void event_queue_push(struct event_queue *queue, const struct event *event)
{
    struct queued_event *queued;

    if (event->kind == EVENT_MAP) {
        queued = with_payload(event, event->map.path, strlen(event->map.path) + 1);
        queued->event.map.path = (const char *)queued->payload;
    } else if (event_has_sample(event)) {
        queued = with_regions(event);
    } else {
        queued = with_payload(event, NULL, 0);
    }
    queued->order = queue->pushed++;
    vector_remove(&queue->events, 0, queue->next);
    vector_push(&queue->events, queued);
    queue->next = 0;
    queue->sorted = false;
}

bool event_queue_holds(const struct event_queue *queue, enum event_kind kind, pid_t tid)
{
    for (size_t i = queue->next; i < queue->events.count; i++) {
        if (queue->events.items[i]->event.kind == kind && queue->events.items[i]->event.tid == tid)
            return true;
    }
    return false;
}

static int compare_events(const void *left, const void *right)
{
    const struct queued_event *a = *(struct queued_event *const *)left;
    const struct queued_event *b = *(struct queued_event *const *)right;

    return a->event.time != b->event.time ? COMPARE(a->event.time, b->event.time)
                                          : COMPARE(a->order, b->order);
}

void event_queue_release(struct event_queue *queue, uint64_t time, struct event_sink *sink)
{
    if (!queue->sorted)
        vector_sort(&queue->events, compare_events);
    queue->sorted = true;
    while (queue->next < queue->events.count &&
           queue->events.items[queue->next]->event.time <= time) {
        AUTO_FREE struct queued_event *queued = queue->events.items[queue->next++];

        sink->handle(sink, &queued->event);
    }
}
