#include "daemon/source/unmeasured.h"

#include <sys/param.h>

#include "daemon/target/lineage.h"
#include "lib/base/clock.h"

#define CAUSE "without root, a setuid, setgid or unreadable program cannot be sampled"

/* An exec from another thread looks the same at first, until the kernel reports it. */
#define CERTAIN_AFTER SECOND
#define SCAN_INTERVAL (250 * MILLISECOND)

/* Below this, a gap is the rounding of /proc's clock, or the cost of exits. */
#define LEAST_GAP (50 * MILLISECOND)
enum {
    LEAST_GAP_PERCENT = 10
};

struct detached_process {
    struct process_stat stat; /* when it was noticed */
    uint64_t noticed;
    uint64_t cpu_time, reported; /* with its descendants', and counted as `stat.cpu_time` is */
    bool is_certain;
};

static void forget(struct unmeasured *self, pid_t pid)
{
    for (size_t i = self->detached.count; i-- > 0;) {
        if (self->detached.items[i].stat.pid == pid)
            vector_remove(&self->detached, i, 1);
    }
}

static void handle(struct event_sink *filter, const struct event *event)
{
    struct unmeasured *self = CONTAINER_OF(filter, struct unmeasured, filter);
    bool is_main_exit = event->kind == EVENT_EXIT && event->tid == event->pid;
    struct process_stat stat;

    if (event->kind == EVENT_SAMPLE)
        self->accounted += event->sample.weight;
    if (event->kind == EVENT_LOSS)
        self->accounted += event->loss.count * self->period;
    if (is_main_exit || event->kind == EVENT_EXEC)
        forget(self, event->pid);
    if (is_main_exit && process_stat_read(&stat, event->pid) && !stat.main_has_left)
        vector_push(&self->detached, (struct detached_process){stat, event->time, stat.cpu_time,
                                                               .reported = stat.cpu_time});
    else
        self->sink->handle(self->sink, event);
}

void unmeasured_init(struct unmeasured *self, uint64_t period)
{
    *self = (struct unmeasured){{handle}, .period = period};
}

void unmeasured_deinit(struct unmeasured *self)
{
    vector_deinit(&self->detached);
    vector_deinit(&self->roots);
}

void unmeasured_add_root(struct unmeasured *self, pid_t pid)
{
    vector_push(&self->roots, pid);
}

/* A child that is reaped meanwhile counts twice or not at all, so callers ask twice. */
static uint64_t time_of_trees(const pid_list *roots)
{
    descendant_list descendants = {0};
    struct process_stat stat;
    uint64_t time = 0;

    if (!roots->count)
        return 0;
    vector_each (root, roots)
        time += process_stat_read(&stat, *root) ? stat.cpu_time : 0;
    list_descendants(roots, &descendants);
    vector_each (each, &descendants)
        time += each->stat.cpu_time;
    vector_deinit(&descendants);
    return time;
}

void unmeasured_start(struct unmeasured *self)
{
    uint64_t first = time_of_trees(&self->roots), second = time_of_trees(&self->roots);

    self->used_before = MAX(first, second);
}

void unmeasured_stop(struct unmeasured *self)
{
    uint64_t first = time_of_trees(&self->roots), second = time_of_trees(&self->roots);

    self->used = MAX(self->used, MIN(first, second));
    self->has_stopped = true;
}

struct event_sink *unmeasured_filter(struct unmeasured *self, struct event_sink *sink)
{
    self->sink = sink;
    return &self->filter;
}

/* Returns the part of `time` that made whole samples. */
static uint64_t add_samples(struct unmeasured *self, pid_t pid, uint64_t time, uint64_t now)
{
    struct event sample = {EVENT_SAMPLE, now, pid, pid,
                           .sample = {.weight = self->period, .marker = TRACE_NOT_MEASURED}};

    for (uint64_t i = 0; i < time / self->period; i++)
        handle(&self->filter, &sample);
    return time - time % self->period;
}

/* Those that it had before are still sampled. */
static uint64_t time_of_new_descendants(const struct detached_process *process, uint64_t lag)
{
    pid_list root = {0};
    descendant_list descendants = {0};
    uint64_t time = 0, since = read_clock(CLOCK_BOOTTIME) - lag - SECOND / sysconf(_SC_CLK_TCK);

    vector_push(&root, process->stat.pid);
    list_descendants(&root, &descendants);
    vector_each (each, &descendants)
        time += each->stat.started >= since ? each->stat.cpu_time : 0;
    vector_deinit(&descendants);
    vector_deinit(&root);
    return time;
}

/* False once it has ended. */
static bool measure(struct detached_process *process, uint64_t now, bool scan)
{
    struct process_stat stat;

    if (!process_stat_read(&stat, process->stat.pid) || stat.started != process->stat.started)
        return false;
    memcpy(process->stat.name, stat.name, sizeof(stat.name));

    uint64_t descendants = scan ? time_of_new_descendants(process, now - process->noticed) : 0;
    process->cpu_time = MAX(process->cpu_time, stat.cpu_time + descendants);
    return stat.is_alive;
}

static void announce(struct unmeasured *self, struct detached_process *process, uint64_t now,
                     struct warnings *warnings)
{
    struct event exec = {EVENT_EXEC, now, process->stat.pid, .tid = process->stat.pid};

    memcpy(exec.name, process->stat.name, sizeof(exec.name));
    self->sink->handle(self->sink, &exec);
    warnings_add(warnings,
                 "the time of %s and its children is not measured, and shown as " TRACE_NOT_MEASURED
                 ": " CAUSE "; run with sudo",
                 process->stat.name);
    process->is_certain = true;
}

/* Programs that ended before they were noticed still count in the time of what reaped them. */
static void check_total(struct unmeasured *self, uint64_t now, struct warnings *warnings)
{
    uint64_t known = self->used_before + self->accounted;

    if (self->used < known + MAX(LEAST_GAP, self->accounted * LEAST_GAP_PERCENT / 100))
        return;
    warnings_add(warnings,
                 "%s of the target's CPU time is not measured, and shown as " TRACE_NOT_MEASURED
                 ": " CAUSE ", nor can a process's exit; run with sudo",
                 format_duration(self->used - known).text);
    add_samples(self, self->roots.items[0], self->used - known, now);
}

void unmeasured_report(struct unmeasured *self, uint64_t now, struct warnings *warnings)
{
    bool is_last = self->has_stopped, scan = is_last || now >= self->scan_due;
    struct process_stat stat;

    if (scan)
        self->scan_due = now + SCAN_INTERVAL;
    /* The root may have been reaped by the end. */
    if (scan && !is_last && self->roots.count && process_stat_read(&stat, self->roots.items[0]))
        self->used = stat.cpu_time;
    for (size_t i = self->detached.count; i-- > 0;) {
        struct detached_process *process = &self->detached.items[i];
        pid_t pid = process->stat.pid;
        bool is_alive = measure(process, now, scan);

        if (!process->is_certain &&
            (!is_alive || is_last || now >= process->noticed + CERTAIN_AFTER))
            announce(self, process, now, warnings);
        if (process->is_certain)
            process->reported += add_samples(self, pid, process->cpu_time - process->reported, now);
        if (!is_alive) {
            self->sink->handle(self->sink, &(struct event){EVENT_EXIT, now, pid, .tid = pid});
            vector_remove(&self->detached, i, 1);
        }
    }
    if (is_last)
        check_total(self, now, warnings);
}
