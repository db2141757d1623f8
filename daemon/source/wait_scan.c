#include "daemon/source/wait_scan.h"

#include <bpf/bpf.h>

#include "daemon/source/bpf_message.h"
#include "daemon/source/sleeping_thread.h"
#include "lib/base/clock.h"

#define SCAN_INTERVAL (50 * MILLISECOND)

enum {
    MESSAGES_A_READ = 64,
    REST_FACTOR = 20, /* however many threads there are, scans get a twentieth of a core */
};

static bool is_still_waiting(const struct bpf_sampler *bpf, const struct scan_message *message)
{
    struct wait_state now;

    return bpf_map_lookup_elem(bpf->waits, &message->wait_key, &now) == 0 && now.since &&
           now.since <= message->stack.header.time;
}

static void queue_waiting_thread(const struct bpf_sampler *bpf, const struct scan_message *message,
                                 struct event_queue *queue)
{
    const struct region_header *native = &message->stack.regions[0];
    struct runtime_settings settings;
    struct event event;

    event_from_message(&message->stack.header, NULL, &event);

    bool has_settings = bpf_map_lookup_elem(bpf->process_settings, &event.pid, &settings) == 0;
    CLEANUP(sleeping_thread_deinit)
    struct sleeping_thread thread = {
        .memory = memory_of(event.tid),
        .settings = has_settings ? &settings : NULL,
        .thread_pointer = message->thread_pointer,
        .max_stack = bpf->given.max_stack,
        .capture = &event.sample.capture,
    };
    sleeping_thread_copy(&thread,
                         (struct stack_region){native->address, native->size, .cut = native->cut});

    /* The stack of a thread that has woken is another one; it is then known by its pc alone. */
    if (!is_still_waiting(bpf, message))
        event.sample.capture.region_count = 0;
    event_queue_push(queue, &event);
}

uint64_t scan_waits(const struct bpf_sampler *bpf, struct event_queue *queue)
{
    uint64_t now = monotonic_now(), busy_before = read_clock(CLOCK_THREAD_CPUTIME_ID);
    AUTO_CLOSE int fd = bpf_iter_create(bpf->scan_link);
    AUTO_FREE uint8_t *messages = reallocate(NULL, MESSAGES_A_READ, sizeof(struct scan_message));
    ssize_t size;

    while (fd >= 0 &&
           (size = read(fd, messages, MESSAGES_A_READ * sizeof(struct scan_message))) > 0) {
        for (ssize_t offset = 0; offset < size; offset += sizeof(struct scan_message))
            queue_waiting_thread(bpf, (const struct scan_message *)(messages + offset), queue);
    }

    uint64_t rest = REST_FACTOR * (read_clock(CLOCK_THREAD_CPUTIME_ID) - busy_before);
    return now + (rest > SCAN_INTERVAL ? rest : SCAN_INTERVAL);
}
