#include "daemon/source/perf_ring.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "lib/base/clock.h"

struct perf_event_attr timer_attributes(uint64_t period)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = period,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID,
        .sample_id_all = 1,
        .disabled = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .watermark = 1,
        .wakeup_watermark = 1, /* an object must be opened while its process is still there */
    };
}

int perf_event_open(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    return syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

bool perf_ring_map(struct perf_ring *ring, int fd, size_t size)
{
    void *pages = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (pages == MAP_FAILED)
        return false;
    *ring = (struct perf_ring){.page = pages, .size = size, .last_time = monotonic_now()};
    return true;
}

void perf_ring_unmap(struct perf_ring *ring)
{
    if (ring->page)
        munmap(ring->page, getpagesize() + ring->size);
    ring->page = NULL;
}

static void parse_mapping(struct cursor *body, struct event *event)
{
    struct mapped_file *map = &event->map;

    event->kind = EVENT_MAP;
    map->start = cursor_integer(body, 8);
    map->size = cursor_integer(body, 8);
    map->offset = cursor_integer(body, 8);

    uint32_t major = cursor_integer(body, 4), minor = cursor_integer(body, 4);
    map->device = makedev(major, minor);
    map->inode = cursor_integer(body, 8);
    map->generation = cursor_integer(body, 8);
    cursor_take(body, 8); /* protection and flags */
    map->path = cursor_string(body);
    map->time = event->time;
}

/* False for a record that is not about a process. */
static bool parse_process_record(const struct perf_event_header *header, struct cursor body,
                                 struct event *event)
{
    event->pid = cursor_integer(&body, 4);
    if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT) {
        event->kind = header->type == PERF_RECORD_FORK ? EVENT_FORK : EVENT_EXIT;
        event->parent.pid = cursor_integer(&body, 4);
        event->tid = cursor_integer(&body, 4);
        event->parent.tid = cursor_integer(&body, 4);
        return !body.failed;
    }
    event->tid = cursor_integer(&body, 4);
    if (header->type == PERF_RECORD_MMAP2) {
        parse_mapping(&body, event);
    } else if (header->type == PERF_RECORD_COMM) {
        event->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? EVENT_EXEC : EVENT_RENAME;
        snprintf(event->name, sizeof(event->name), "%s", cursor_string(&body));
    } else {
        return false;
    }
    return !body.failed;
}

static void end_throttling(struct perf_ring *ring, struct perf_consumer *consumer, uint64_t time)
{
    if (ring->throttled_since && time > ring->throttled_since) {
        uint64_t missed = (time - ring->throttled_since + consumer->period / 2) / consumer->period;
        struct event loss = loss_event(time, TRACE_LOST_THROTTLED, missed);

        event_queue_push(&consumer->queue, &loss);
    }
    ring->throttled_since = 0;
}

static void handle_record(struct perf_ring *ring, struct perf_consumer *consumer,
                          const struct perf_event_header *header, struct cursor body)
{
    struct record_identity identity;

    if (header->type == PERF_RECORD_SAMPLE) {
        cursor_copy(&body, &identity, sizeof(identity));
    } else {
        struct cursor fields = cursor_split(&body, body.left - sizeof(identity));

        cursor_copy(&body, &identity, sizeof(identity));
        body = fields;
    }
    ring->last_time = identity.time;

    struct event event = {.time = identity.time};
    if (header->type == PERF_RECORD_SAMPLE) {
        if (consumer->take_sample)
            consumer->take_sample(consumer, identity, body);
    } else if (header->type == PERF_RECORD_THROTTLE) {
        ring->throttled_since = consumer->follows(consumer, identity.pid) ? identity.time : 0;
    } else if (header->type == PERF_RECORD_UNTHROTTLE) {
        end_throttling(ring, consumer, identity.time);
    } else if (parse_process_record(header, body, &event)) {
        /* A child is not yet marked when its fork is reported. */
        if (consumer->follows(consumer, event.kind == EVENT_FORK ? event.parent.pid : event.pid))
            event_queue_push(&consumer->queue, &event);
    }
}

/* Handles the record at `position`, and returns its size. */
static size_t read_record(struct perf_ring *ring, struct perf_consumer *consumer, uint64_t position)
{
    const uint8_t *data = (const uint8_t *)ring->page + ring->page->data_offset;
    size_t offset = position & (ring->size - 1), before_end = ring->size - offset;
    const uint8_t *record = data + offset;
    AUTO_FREE uint8_t *joined = NULL;
    struct perf_event_header header;

    memcpy(&header, record, sizeof(header));
    if (header.size > before_end) {
        record = joined = reallocate(NULL, header.size, 1);
        memcpy(mempcpy(joined, data + offset, before_end), data, header.size - before_end);
    }
    handle_record(ring, consumer, &header,
                  cursor_over(record + sizeof(header), header.size - sizeof(header)));
    return header.size;
}

void perf_ring_drain(struct perf_ring *ring, struct perf_consumer *consumer)
{
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->page->data_tail;

    /*
     * The kernel tells of a loss only with its next record, which is too late to keep wrong names
     * out. So records count as missing from the moment that the largest might not have fitted.
     */
    uint64_t crowded = tail + ring->size - consumer->largest_record;
    struct event blind = {.kind = EVENT_BLIND, .time = ring->last_time};

    while (tail < head) {
        tail += read_record(ring, consumer, tail);
        if (tail <= crowded)
            blind.time = ring->last_time;
    }
    __atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&ring->page->data_head, __ATOMIC_SEQ_CST) > crowded) {
        blind.blind_until = monotonic_now();
        event_queue_push(&consumer->queue, &blind);
    }
}
