/* Samples through BPF: a timer on every CPU runs a program that passes over unfollowed tasks. */
#include <bpf/bpf.h>
#include <sys/epoll.h>

#include "daemon/source/bpf_message.h"
#include "daemon/source/cpu_timers.h"
#include "daemon/source/message_ring.h"
#include "daemon/source/source.h"
#include "daemon/source/wait_scan.h"
#include "lib/base/clock.h"

enum {
    LARGEST_PROCESS_RECORD = 8 << 10
};

/* Any process on the machine can wake the daemon, which then rests longer. */
#define REST_AFTER_NEWS (1 * MILLISECOND)
#define REST_AFTER_NOISE (10 * MILLISECOND)

struct bpf_source {
    struct source source;
    const struct source_options *options;
    struct bpf_sampler bpf;
    struct message_ring ring;
    struct message_parts parts;
    struct cpu_timers timers;
    struct perf_consumer consumer;
    uint64_t scan_due, drained_until;
    uint64_t reported_lost_samples, reported_lost_waits;
    uint64_t reported_lost_allocations, reported_lost_releases,
        reported_lost_events[MAX_EVENT_KINDS];
};

static struct bpf_source *bpf_source_of(struct source *source)
{
    return CONTAINER_OF(source, struct bpf_source, source);
}

static bool follows(struct perf_consumer *consumer, pid_t pid)
{
    struct bpf_source *self = CONTAINER_OF(consumer, struct bpf_source, consumer);

    if (pid <= 0 || pid >= PID_LIMIT)
        return false;
    return self->options->target == TARGET_ALL ||
           (__atomic_load_n(&self->bpf.shared->marked[pid / 64], __ATOMIC_RELAXED) >> pid % 64 & 1);
}

static bool follow(struct source *source, pid_t pid, bool held, struct error *error)
{
    (void)held;
    (void)error;
    __atomic_fetch_or(&bpf_source_of(source)->bpf.shared->marked[pid % PID_LIMIT / 64],
                      UINT64_C(1) << pid % 64, __ATOMIC_SEQ_CST);
    return true;
}

static void set_sampling(struct source *source, bool on)
{
    __atomic_store_n(&bpf_source_of(source)->bpf.shared->sampling, on, __ATOMIC_SEQ_CST);
}

static void set_settings(struct source *source, pid_t pid, const struct runtime_settings *settings)
{
    int map = bpf_source_of(source)->bpf.process_settings;

    if (memcmp(settings, &(struct runtime_settings){0}, sizeof(*settings)) == 0)
        bpf_map_delete_elem(map, &pid);
    else
        bpf_map_update_elem(map, &pid, settings, BPF_ANY);
}

static void set_window(struct source *source, pid_t pid, uint32_t size)
{
    int map = bpf_source_of(source)->bpf.windows;

    if (size)
        bpf_map_update_elem(map, &pid, &size, BPF_ANY);
    else
        bpf_map_delete_elem(map, &pid);
}

static bool listen_to_bell(struct source *source, int bell, struct error *error)
{
    return bpf_programs_probe(&bpf_source_of(source)->bpf.programs, "on_bell", bell, 0) ||
           bpf_step_failed("set the uprobe that --alloc needs", error);
}

static void report_loss(struct bpf_source *self, struct event loss, const __u64 *counter,
                        uint64_t *reported)
{
    uint64_t total = __atomic_load_n(counter, __ATOMIC_RELAXED);

    loss.loss.count = total - *reported;
    if (loss.loss.count)
        event_queue_push(&self->consumer.queue, &loss);
    *reported = total;
}

static void report_losses(struct bpf_source *self, uint64_t now)
{
    const struct sampler_variables *counters = self->bpf.shared;
    struct event loss = loss_event(now, TRACE_LOST_RING_FULL, 0);

    report_loss(self, loss, &counters->lost_samples, &self->reported_lost_samples);
    report_loss(self, loss_event(now, TRACE_LOST_WAITS, 0), &counters->lost_waits,
                &self->reported_lost_waits);
    loss.loss.of = EVENT_ALLOCATION;
    report_loss(self, loss, &counters->lost_allocations, &self->reported_lost_allocations);
    loss.loss.of = EVENT_RELEASE;
    report_loss(self, loss, &counters->lost_releases, &self->reported_lost_releases);
    loss.loss.of = EVENT_COUNTED;
    for (; loss.loss.kind < self->options->events.count; loss.loss.kind++)
        report_loss(self, loss, &counters->lost_events[loss.loss.kind],
                    &self->reported_lost_events[loss.loss.kind]);
}

static void queue_unsent_releases(struct bpf_source *self)
{
    int map = self->bpf.unsent_releases;
    struct release_message message;
    struct event event;

    while (self->options->allocations && bpf_map_lookup_and_delete_elem(map, NULL, &message) == 0) {
        event_from_message(&message.header, &self->parts, &event);
        event_queue_push(&self->consumer.queue, &event);
    }
}

static void follow_hotplug(struct bpf_source *self, size_t cpu, uint64_t time)
{
    struct error error;

    if (!cpu_timers_follow_hotplug(&self->timers, cpu, time, &error))
        warnings_add(self->source.warnings, "CPU %zu came online, and is not sampled: %s", cpu,
                     error.message);
}

static void take_message(struct bpf_source *self, const struct message_header *message,
                         struct event_sink *sink)
{
    struct event event;

    if (message->kind == MESSAGE_PART) {
        message_parts_add(&self->parts, (const struct stack_message *)message);
    } else if (message->kind == MESSAGE_CPU_USED) {
        cpu_timers_hasten(&self->timers, message->place);
    } else if (message->kind == MESSAGE_HOTPLUG) {
        follow_hotplug(self, message->place, message->time);
    } else if (message->kind != MESSAGE_WAKE) {
        event_queue_release(&self->consumer.queue, message->time, sink);
        event_from_message(message, &self->parts, &event);
        sink->handle(sink, &event);
    }
}

/*
 * Messages from two CPUs may be slightly out of order. That is harmless: until its message is in
 * the ring a thread stays in the interrupt, and no later event can concern the code on its stack.
 */
static void merge_messages(struct bpf_source *self, uint64_t horizon, struct event_sink *sink)
{
    const struct message_header *message;

    while ((message = message_ring_peek(&self->ring)) && message->time <= horizon) {
        take_message(self, message, sink);
        message_ring_pop(&self->ring);
    }
    event_queue_release(&self->consumer.queue, horizon, sink);
}

static uint64_t drain(struct source *source, struct event_sink *sink)
{
    struct bpf_source *self = bpf_source_of(source);
    struct epoll_event woken[64];
    bool scanning = self->options->wall && self->bpf.shared->sampling;

    while (epoll_wait(source->wake_fd, woken, COUNT_OF(woken), 0) == COUNT_OF(woken))
        continue;
    if (scanning && monotonic_now() >= self->scan_due)
        self->scan_due = scan_waits(&self->bpf, &self->consumer.queue);
    message_ring_fit(&self->ring, monotonic_now());

    uint64_t now = monotonic_now(), pushed = self->consumer.queue.pushed;
    uint64_t consumed = self->ring.consumed;
    if (cpu_timers_vary(&self->timers, now))
        message_parts_trim(&self->parts);
    if (__atomic_exchange_n(&self->bpf.shared->missed_hotplug, false, __ATOMIC_SEQ_CST)) {
        for (size_t cpu = 0; cpu < self->timers.by_cpu.count; cpu++)
            follow_hotplug(self, cpu, self->drained_until);
    }
    cpu_timers_drain(&self->timers);
    queue_unsent_releases(self);
    report_losses(self, now);
    merge_messages(self, now, sink);

    bool had_news = self->consumer.queue.pushed != pushed ||
                    self->ring.consumed - consumed >= self->bpf.given.wake_threshold / 2;
    source->rest_until = now + (had_news ? REST_AFTER_NEWS : REST_AFTER_NOISE);
    source->deadline = scanning ? self->scan_due : UINT64_MAX;
    return self->drained_until = now;
}

static void close_source(struct source *source)
{
    struct bpf_source *self = bpf_source_of(source);

    cpu_timers_deinit(&self->timers);
    message_parts_deinit(&self->parts);
    event_queue_deinit(&self->consumer.queue);
    message_ring_close(&self->ring);
    bpf_sampler_unload(&self->bpf);
    close_variable(&source->wake_fd);
    free(self);
}

static const struct source_operations operations = {
    follow, set_sampling, drain, set_settings, set_window, listen_to_bell, close_source};

static bool set_up(struct bpf_source *self, uint64_t cgroup_id, struct error *error)
{
    const struct bpf_programs *programs = &self->bpf.programs;

    if (!bpf_sampler_load(&self->bpf, self->options, cgroup_id, error))
        return false;
    self->source.wake_fd = epoll_create1(EPOLL_CLOEXEC);
    if (self->source.wake_fd < 0)
        return bpf_step_failed("make an epoll set", error);
    self->ring = (struct message_ring){.bpf = &self->bpf, .wake_fd = self->source.wake_fd};
    if (!message_ring_open(&self->ring, error))
        return false;
    self->timers = (struct cpu_timers){
        .program = bpf_program__fd(bpf_program_named(programs, "on_tick")),
        .event_program = bpf_program__fd(bpf_program_named(programs, "on_event")),
        .options = self->options,
        .wake_fd = self->source.wake_fd,
        .consumer = &self->consumer,
        .paces = self->bpf.shared->paces};
    return cpu_timers_open(&self->timers, error);
}

struct source *bpf_source_open(const struct source_options *options, uint64_t cgroup_id,
                               struct error *error)
{
    struct bpf_source *self = allocate(1, sizeof(*self));

    self->source = (struct source){.operations = &operations,
                                   .features = options->wall ? TRACE_WALL | TRACE_REASONS : 0,
                                   .max_stack = options->max_stack,
                                   .wake_fd = -1};
    self->options = options;
    self->consumer.follows = follows;
    self->consumer.largest_record = LARGEST_PROCESS_RECORD;
    if (set_up(self, cgroup_id, error))
        return &self->source;
    close_source(&self->source);
    return NULL;
}
