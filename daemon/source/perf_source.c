/*
 * Samples one's own processes without privilege, through perf_event's stack dumps. Each thread gets
 * a timer on each CPU, which its future threads and children inherit. A tick in the kernel gives no
 * sample, so the time that the timers counted and no sample stands for is reported as one lump.
 */
#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>

#include "arch/arch.h"
#include "daemon/source/perf_ring.h"
#include "daemon/source/source.h"
#include "daemon/source/unmeasured.h"
#include "lib/base/clock.h"
#include "lib/base/id_map.h"

#define PARANOID_SETTING "/proc/sys/kernel/perf_event_paranoid"
#define LUMP_INTERVAL (250 * MILLISECOND)
#define LONGEST_REST (10 * MILLISECOND)

enum {
    LARGEST_RECORD = 64 << 10,
    LARGEST_DUMP = LARGEST_RECORD - 512,
    LARGEST_RING = 16 << 20,
    SMALLEST_RING = 512 << 10, /* the kernel allows anyone this much a CPU */
    LISTING_ROUNDS = 8,
};

/* A thread that existed at attach, with all that descends from it. */
struct family {
    pid_t pid, tid;
    VECTOR(int) timers;
    uint64_t counted, explained; /* nanoseconds */
};

struct cpu_ring {
    int cpu, fd;
    struct perf_ring ring;
};

struct perf_source {
    struct source source;
    struct perf_consumer consumer;
    uint64_t dump_size;
    VECTOR(struct cpu_ring) rings;
    struct id_map families;        /* by tid */
    struct id_map family_of_event; /* by perf's event id */
    bool held, no_children;
    uint64_t lump_due;
    struct unmeasured unmeasured;
};

static struct perf_source *perf_source_of(struct source *source)
{
    return CONTAINER_OF(source, struct perf_source, source);
}

static bool refusal(const char *action, struct error *error)
{
    int cause = errno, level = 0;
    FILE *setting = fopen(PARANOID_SETTING, "re");
    char text[16];

    if (setting && fgets(text, sizeof(text), setting))
        level = strtol(text, NULL, 10);
    if (setting)
        fclose(setting);
    errno = cause;
    if (cause == EMFILE)
        return fail(error, "cannot %s: %m; raise the limit with ulimit -n", action);
    if (geteuid() == 0)
        return fail(
            error,
            "cannot %s: %m; a container needs "
            "CAP_BPF, CAP_PERFMON, and a seccomp profile that allows bpf and perf_event_open",
            action);
    if (level > 2)
        return fail(error,
                    "cannot %s: kernel.perf_event_paranoid is %d; run with sudo, or "
                    "allow it with: sudo sysctl kernel.perf_event_paranoid=2",
                    action, level);
    return fail(error, "cannot %s: %m; run with sudo", action);
}

static void queue_sample(struct perf_source *self, struct record_identity identity,
                         struct cursor body)
{
    struct event event = {EVENT_SAMPLE, identity.time, identity.pid, identity.tid,
                          .sample = {.weight = self->consumer.period, .has_user_side = true}};
    struct capture *capture = &event.sample.capture;

    uint64_t abi = cursor_integer(&body, 8);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    capture->is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        capture->registers.value[perf_register_order[i]] = cursor_integer(&body, 8);
    capture->registers.known = ALL_REGISTERS;
    capture->time = identity.time;

    size_t room = cursor_integer(&body, 8);
    const uint8_t *bytes = cursor_take(&body, room);
    size_t size = cursor_integer(&body, 8);
    if (!body.failed && size <= room) {
        capture->region_count = 1;
        capture->regions[0] =
            (struct stack_region){capture->registers.value[REGISTER_SP], size, bytes,
                                  .cut = size == room && room < LARGEST_DUMP};
    }
    event_queue_push(&self->consumer.queue, &event);
}

static void take_sample(struct perf_consumer *consumer, struct record_identity identity,
                        struct cursor body)
{
    struct perf_source *self = CONTAINER_OF(consumer, struct perf_source, consumer);
    struct family *family = id_map_get(&self->family_of_event, identity.event_id);

    if (family)
        family->explained += consumer->period;
    queue_sample(self, identity, body);
}

static bool follows(struct perf_consumer *consumer, pid_t pid)
{
    (void)consumer;
    return pid > 0;
}

static struct perf_event_attr unprivileged_timer(const struct perf_source *self)
{
    struct perf_event_attr attributes = timer_attributes(self->consumer.period);

    attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = PERF_REGISTER_MASK;
    attributes.sample_stack_user = self->dump_size;
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    return attributes;
}

/* A thread that has left meanwhile is no failure. */
static bool add_family(struct perf_source *self, pid_t pid, pid_t tid)
{
    struct perf_event_attr attributes = unprivileged_timer(self);
    struct family *family = allocate(1, sizeof(*family));

    *family = (struct family){.pid = pid, .tid = tid};
    id_map_put(&self->families, tid, family);
    attributes.inherit = 1;
    attributes.enable_on_exec = self->held;
    vector_each (ring, &self->rings) {
        int fd = perf_event_open(&attributes, tid, ring->cpu);
        uint64_t id;

        if (fd < 0)
            return errno == ESRCH;
        vector_push(&family->timers, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 ||
            ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0 ||
            (!self->held && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) != 0))
            return false;
        id_map_put(&self->family_of_event, id, family);
    }
    return true;
}

static void drain_rings(struct perf_source *self)
{
    vector_each (ring, &self->rings)
        perf_ring_drain(&ring->ring, &self->consumer);
}

/* A thread born meanwhile has inherited timers if its birth was reported, else needs its own. */
static bool follow(struct source *source, pid_t pid, bool held, struct error *error)
{
    struct perf_source *self = perf_source_of(source);
    AUTO_FREE char *action = format_string("sample process %d", pid);
    bool added = true, ok = true;

    self->held = held;
    if (!self->no_children)
        unmeasured_add_root(&self->unmeasured, pid);
    for (int round = 0; ok && added && round < LISTING_ROUNDS; round++) {
        pid_list tids = {0};

        process_list_threads(pid, &tids);
        drain_rings(self);
        added = false;
        vector_each (tid, &tids) {
            if (ok && !id_map_get(&self->families, *tid) &&
                !event_queue_holds(&self->consumer.queue, EVENT_FORK, *tid)) {
                ok = add_family(self, pid, *tid) || refusal(action, error);
                added = true;
            }
        }
        vector_deinit(&tids);
    }
    return ok;
}

static void read_timers(struct perf_source *self)
{
    id_map_each (struct family, family, &self->families) {
        family->counted = 0;
        vector_each (timer, &family->timers) {
            uint64_t count;

            if (read(*timer, &count, sizeof(count)) == sizeof(count))
                family->counted += count;
        }
    }
}

static void set_sampling(struct source *source, bool on)
{
    struct perf_source *self = perf_source_of(source);

    self->lump_due = 0;
    (on ? unmeasured_start : unmeasured_stop)(&self->unmeasured);
    id_map_each (struct family, family, &self->families) {
        vector_each (timer, &family->timers) {
            if (!on)
                ioctl(*timer, PERF_EVENT_IOC_DISABLE, 0);
        }
    }
}

/* Ticks that gave no sample were in the kernel, unless a ring was full. */
static void explain_missing_ticks(struct perf_source *self, uint64_t now, bool ring_was_full)
{
    uint64_t period = self->consumer.period;

    id_map_each (struct family, family, &self->families) {
        if (family->counted < family->explained + period)
            continue;

        uint64_t ticks = (family->counted - family->explained) / period;
        struct event loss = loss_event(now, TRACE_LOST_RING_FULL, ticks);
        struct event lump = {EVENT_SAMPLE, now, family->pid, family->tid,
                             .sample = {.weight = period, .marker = TRACE_KERNEL_LUMP}};

        for (uint64_t i = 0; i < (ring_was_full ? 1 : ticks); i++)
            event_queue_push(&self->consumer.queue, ring_was_full ? &loss : &lump);
        family->explained += ticks * period;
    }
}

static uint64_t drain(struct source *source, struct event_sink *sink)
{
    struct perf_source *self = perf_source_of(source);
    uint64_t now = monotonic_now();

    if (now >= self->lump_due) {
        read_timers(self);
        self->lump_due = now + LUMP_INTERVAL;
    }
    drain_rings(self);

    bool ring_was_full = event_queue_holds(&self->consumer.queue, EVENT_BLIND, 0);
    if (ring_was_full)
        read_timers(self);
    explain_missing_ticks(self, now, ring_was_full);
    event_queue_release(&self->consumer.queue, now, unmeasured_filter(&self->unmeasured, sink));
    unmeasured_report(&self->unmeasured, now, source->warnings);

    /* A sample takes its largest size in the ring, however shallow its stack. */
    size_t capacity = self->rings.items[0].ring.size / self->consumer.largest_record;
    uint64_t rest = capacity / 8 * self->consumer.period;
    source->deadline = now + (rest < LONGEST_REST ? rest : LONGEST_REST);
    return now;
}

static void close_source(struct source *source)
{
    struct perf_source *self = perf_source_of(source);

    id_map_each (struct family, family, &self->families) {
        vector_each (timer, &family->timers)
            close(*timer);
        vector_deinit(&family->timers);
        free(family);
    }
    vector_each (ring, &self->rings) {
        perf_ring_unmap(&ring->ring);
        close(ring->fd);
    }
    vector_deinit(&self->rings);
    id_map_deinit(&self->families);
    id_map_deinit(&self->family_of_event);
    event_queue_deinit(&self->consumer.queue);
    unmeasured_deinit(&self->unmeasured);
    free(self);
}

static const struct source_operations operations = {follow, set_sampling, drain,
                                                    NULL,   NULL,         .close = close_source};

static bool map_rings(struct perf_source *self, size_t size)
{
    vector_each (ring, &self->rings)
        perf_ring_unmap(&ring->ring);
    vector_each (ring, &self->rings) {
        if (!perf_ring_map(&ring->ring, ring->fd, size))
            return false;
    }
    return true;
}

/* Each ring belongs to an idle event of our own, so that it outlives any thread of the target. */
static bool open_rings(struct perf_source *self, struct error *error)
{
    struct perf_event_attr attributes = unprivileged_timer(self);

    attributes.watermark = attributes.wakeup_watermark = 0;
    for (int cpu = 0; cpu < get_nprocs_conf(); cpu++) {
        int fd = perf_event_open(&attributes, 0, cpu);

        if (fd < 0)
            return refusal("sample with BPF or with perf_event", error);
        vector_push(&self->rings, (struct cpu_ring){.cpu = cpu, .fd = fd});
    }
    for (size_t size = LARGEST_RING; size >= SMALLEST_RING; size /= 2) {
        if (map_rings(self, size))
            return true;
    }
    return fail(error, "cannot map a perf_event ring: %m; raise ulimit -l, or run with sudo");
}

struct source *perf_source_open(const struct source_options *options, struct error *error)
{
    struct perf_source *self = allocate(1, sizeof(*self));

    self->source =
        (struct source){.operations = &operations, .features = TRACE_NO_KERNEL, .wake_fd = -1};
    self->dump_size = options->max_stack < LARGEST_DUMP ? options->max_stack / 8 * 8 : LARGEST_DUMP;
    self->source.max_stack = self->dump_size;
    /* Inherited timers cannot be changed, so there is one period for the whole run. */
    self->consumer = (struct perf_consumer){.period = varied_period(options->frequency),
                                            .largest_record = LARGEST_RECORD,
                                            .follows = follows,
                                            .take_sample = take_sample};
    self->no_children = options->no_children;
    unmeasured_init(&self->unmeasured, self->consumer.period);
    if (open_rings(self, error))
        return &self->source;
    close_source(&self->source);
    return NULL;
}
