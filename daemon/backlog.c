#include "daemon/backlog.h"

#include <sys/param.h>

#include "lib/base/units.h"

#define MAX_SIZE (256 * MIB)
#define ALWAYS_KEPT (512 * KIB)

enum {
    MAX_BORROWED = 8 + CAPTURE_MAX_REGIONS
};

/* What an event points at. It is stored after the event, in this order. */
struct borrowed {
    void *pointer; /* to the event's own */
    size_t size;
};

static size_t each_borrowed(struct event *event, struct borrowed list[MAX_BORROWED])
{
    struct event_sample *sample = &event->sample;
    struct capture *capture = &sample->capture;
    size_t count = 0;

    if (!event_has_sample(event))
        return 0;
    list[count++] = (struct borrowed){&sample->kernel_frames,
                                      sample->kernel_frame_count * sizeof(*sample->kernel_frames)};
    for (size_t i = 0; i < capture->region_count; i++)
        list[count++] = (struct borrowed){&capture->regions[i].bytes, capture->regions[i].size};
    return count;
}

static size_t padded(size_t size)
{
    return roundup(size, _Alignof(struct event));
}

static void store(byte_vector *bytes, const void *added, size_t size)
{
    vector_reserve(bytes, bytes->count + padded(size));
    bytes_add(bytes, added, size);
    bytes->count = padded(bytes->count);
}

static void add(struct event_sink *sink, const struct event *event)
{
    byte_vector *bytes = &CONTAINER_OF(sink, struct backlog, sink)->filling;
    struct borrowed list[MAX_BORROWED];
    size_t count = each_borrowed((struct event *)event, list);

    store(bytes, event, sizeof(*event));
    for (size_t i = 0; i < count; i++) {
        const void *contents;

        memcpy(&contents, list[i].pointer, sizeof(contents));
        store(bytes, contents, list[i].size);
    }
    if (event->kind == EVENT_MAP)
        store(bytes, event->map.path, strlen(event->map.path) + 1);
}

/* Points the event at the copies that follow it, and returns their end. */
static uint8_t *restore(struct event *event)
{
    struct borrowed list[MAX_BORROWED];
    size_t count = each_borrowed(event, list);
    uint8_t *next = (uint8_t *)(event + 1);

    for (size_t i = 0; i < count; i++) {
        memcpy(list[i].pointer, &next, sizeof(next));
        next += padded(list[i].size);
    }
    if (event->kind != EVENT_MAP)
        return next;
    event->map.path = (const char *)next;
    return next + padded(strlen(event->map.path) + 1);
}

void backlog_init(struct backlog *backlog)
{
    *backlog = (struct backlog){.sink = {add}};
}

void backlog_deinit(struct backlog *backlog)
{
    bytes_deinit(&backlog->filling);
}

bool backlog_is_full(const struct backlog *backlog)
{
    return backlog->filling.count >= MAX_SIZE;
}

void backlog_release(struct backlog *backlog, struct event_sink *sink)
{
    byte_vector bytes = backlog->filling;

    backlog->filling = (byte_vector){0};
    for (size_t at = 0; at < bytes.count;) {
        struct event *event = (struct event *)(bytes.items + at);

        at = restore(event) - bytes.items;
        sink->handle(sink, event);
    }

    /* The memory serves again, unless a burst has left far more than is needed. */
    if (backlog->filling.items || bytes.capacity > ALWAYS_KEPT + 16 * bytes.count)
        bytes_deinit(&bytes);
    else
        backlog->filling = (byte_vector){bytes.items, 0, bytes.capacity};
}
