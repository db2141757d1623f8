#include "daemon/source/cpu_timers.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "daemon/core/bpf_object.h"
#include "lib/base/clock.h"

#define PERIOD_LIFETIME (200 * MILLISECOND)
#define FAST_AFTER_USE (5 * SECOND)

enum {
    PROCESS_RING_SIZE = 512 << 10,
    LEAST_TICKS_A_PERIOD = 32,
    SLOW_FREQUENCY = 100,
};

static uint64_t period_other_than(uint64_t earlier, uint64_t frequency)
{
    uint64_t period;

    do
        period = varied_period(frequency);
    while (period == earlier);
    return period;
}

static void choose_period(struct cpu_timers *timers, uint64_t now)
{
    uint64_t period = period_other_than(timers->consumer->period, timers->options->frequency);

    timers->consumer->period = period;
    timers->period_due = now + MAX(LEAST_TICKS_A_PERIOD * period, PERIOD_LIFETIME);
}

/* BPF notices a restart of the timer by the new period. */
static uint64_t set_pace(struct cpu_timers *timers, size_t cpu, bool is_slow)
{
    struct cpu_pace *pace = &timers->paces[cpu];

    pace->is_slow = is_slow;
    return pace->period =
               is_slow ? period_other_than(pace->period, SLOW_FREQUENCY) : timers->consumer->period;
}

static void close_timer(struct cpu_timer *timer)
{
    perf_ring_unmap(&timer->ring);
    close_variable(&timer->fd);
    timer->fd = -1;
    vector_each (fd, &timer->event_fds)
        close(*fd);
    vector_deinit(&timer->event_fds);
}

static bool start_timer(struct cpu_timers *timers, struct cpu_timer *timer, struct error *error)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};

    if (!perf_ring_map(&timer->ring, timer->fd, PROCESS_RING_SIZE))
        return fail(error, "cannot map a perf_event ring: %m; raise ulimit -l, or use sudo");
    if (epoll_ctl(timers->wake_fd, EPOLL_CTL_ADD, timer->fd, &event) != 0 ||
        ioctl(timer->fd, PERF_EVENT_IOC_SET_BPF, timers->program) != 0 ||
        ioctl(timer->fd, PERF_EVENT_IOC_ENABLE, 0) != 0)
        return bpf_step_failed("start a perf_event timer", error);
    return true;
}

static bool start_event(struct cpu_timers *timers, size_t cpu, size_t kind, struct error *error)
{
    const struct counted_event *event = &timers->options->events.items[kind];
    struct perf_event_attr attributes = counted_event_attributes(event, timers->options->frequency);
    struct cpu_timer *timer = &timers->by_cpu.items[cpu];
    int fd = perf_event_open(&attributes, -1, cpu);
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = kind);

    if (fd < 0 && (errno == ENOENT || errno == EOPNOTSUPP || errno == EINVAL)) {
        errno = EOPNOTSUPP;
        return fail(error,
                    "cannot sample %s: this machine has no such counter, as most virtual ones have "
                    "none; page-faults and context-switches work everywhere",
                    event->name);
    }
    if (fd < 0)
        return bpf_step_failed("open a perf event", error);
    vector_push(&timer->event_fds, fd);

    int link = bpf_link_create(timers->event_program, fd, BPF_PERF_EVENT, &options);
    if (link >= 0)
        vector_push(&timer->event_fds, link);
    return (link >= 0 && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0) ||
           bpf_step_failed("start a perf event", error);
}

/* A CPU that is offline is no failure. */
static bool open_timer(struct cpu_timers *timers, size_t cpu, struct error *error)
{
    struct perf_event_attr attributes = timer_attributes(set_pace(timers, cpu, false));
    struct cpu_timer *timer = &timers->by_cpu.items[cpu];

    timer->fd = perf_event_open(&attributes, -1, cpu);
    if (timer->fd < 0)
        return errno == ENODEV || bpf_step_failed("open a perf_event timer", error);

    bool is_open = start_timer(timers, timer, error);
    for (size_t kind = 0; kind < timers->options->events.count; kind++)
        is_open = is_open && start_event(timers, cpu, kind, error);
    if (!is_open)
        close_timer(timer);
    return is_open;
}

bool cpu_timers_open(struct cpu_timers *timers, struct error *error)
{
    choose_period(timers, monotonic_now());
    for (int cpu = 0; cpu < MIN(libbpf_num_possible_cpus(), CPU_LIMIT); cpu++) {
        vector_push(&timers->by_cpu,
                    (struct cpu_timer){.fd = -1, .fast_until = monotonic_now() + FAST_AFTER_USE});
        if (!open_timer(timers, cpu, error))
            return false;
    }
    return true;
}

void cpu_timers_deinit(struct cpu_timers *timers)
{
    vector_each (timer, &timers->by_cpu)
        close_timer(timer);
    vector_deinit(&timers->by_cpu);
}

static void restart(struct cpu_timers *timers, size_t cpu, bool is_slow)
{
    uint64_t period = set_pace(timers, cpu, is_slow);

    if (timers->by_cpu.items[cpu].fd >= 0)
        ioctl(timers->by_cpu.items[cpu].fd, PERF_EVENT_IOC_PERIOD, &period);
}

bool cpu_timers_vary(struct cpu_timers *timers, uint64_t now)
{
    if (now < timers->period_due)
        return false;
    choose_period(timers, now);
    vector_each (timer, &timers->by_cpu) {
        size_t cpu = timer - timers->by_cpu.items;

        if (__atomic_exchange_n(&timers->paces[cpu].is_used, false, __ATOMIC_RELAXED))
            timer->fast_until = now + FAST_AFTER_USE;
        restart(timers, cpu,
                now > timer->fast_until && timers->options->frequency > SLOW_FREQUENCY);
    }
    return true;
}

void cpu_timers_hasten(struct cpu_timers *timers, size_t cpu)
{
    if (cpu < timers->by_cpu.count && timers->paces[cpu].is_slow)
        restart(timers, cpu, false);
}

void cpu_timers_drain(struct cpu_timers *timers)
{
    vector_each (timer, &timers->by_cpu) {
        if (timer->fd >= 0)
            perf_ring_drain(&timer->ring, timers->consumer);
    }
}

/* It counts nanoseconds, also while its CPU is idle. */
static bool is_running(const struct cpu_timer *timer)
{
    uint64_t before, after;

    return read(timer->fd, &before, sizeof(before)) == sizeof(before) &&
           read(timer->fd, &after, sizeof(after)) == sizeof(after) && after != before;
}

bool cpu_timers_follow_hotplug(struct cpu_timers *timers, size_t cpu, uint64_t time,
                               struct error *error)
{
    if (cpu >= timers->by_cpu.count)
        return true;

    struct cpu_timer *timer = &timers->by_cpu.items[cpu];
    if (timer->fd >= 0) {
        if (is_running(timer))
            return true;
        perf_ring_drain(&timer->ring, timers->consumer);
        close_timer(timer);
    }
    if (!open_timer(timers, cpu, error))
        return false;

    /* Nothing has reported the forks and mappings on that CPU so far. */
    struct event blind = {EVENT_BLIND, time, .blind_until = monotonic_now()};
    if (timer->fd >= 0)
        event_queue_push(&timers->consumer->queue, &blind);
    return true;
}
