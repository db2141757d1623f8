#include "daemon/collector.h"

#include <sys/param.h>

#include "daemon/events/wait_reason.h"
#include "daemon/process/kernel_code.h"
#include "daemon/runtimes/runtime.h"
#include "lib/base/clock.h"

#define CHORE_INTERVAL (5 * MILLISECOND)

/* Code that has just moved may do so again, and must be read while it is where samples found it. */
#define HURRY_DURATION (2 * SECOND)
#define HURRIED_DRAIN_INTERVAL (10 * MILLISECOND)

static void send_settings(struct collector *self, const struct process *process,
                          const struct runtime_settings *before)
{
    if (self->source->operations->set_settings &&
        memcmp(before, &process->settings, sizeof(*before)) != 0)
        self->source->operations->set_settings(self->source, process->pid, &process->settings);
}

static void set_window(struct collector *self, const struct process *process, uint32_t size)
{
    if (self->source->operations->set_window)
        self->source->operations->set_window(self->source, process->pid, size);
}

static void notice_mapping(struct process_observer *observer, struct process *process,
                           const struct mapping *mapping, bool inherited)
{
    struct collector *self = CONTAINER_OF(observer, struct collector, observer);
    struct runtime_settings before = process->settings;

    runtimes_anticipate(process, mapping->object);
    send_settings(self, process, &before);
    before = process->settings;
    runtimes_notice_mapping(process, mapping, recorder_warnings(self->recorder));
    send_settings(self, process, &before);
    command_lines_read(self->command_lines, process); /* now, as it may not live long */
    if (!inherited)
        instruments_notify(self->instruments, notice_mapping, process, mapping);
}

static void forget(struct process_observer *observer, struct process *process)
{
    struct collector *self = CONTAINER_OF(observer, struct collector, observer);
    struct runtime_settings before = process->settings;

    instruments_notify(self->instruments, forget, process);
    runtimes_forget(process);
    allocations_forget(&self->allocations, process, self->now);
    set_window(self, process, 0);
    if (process->ended)
        command_lines_drop(self->command_lines, process->pid, process->ended);
    process->command_line_tries = 0;
    process->stubs = NULL;
    send_settings(self, process, &before);
}

static void add_user_frames(struct collector *self, struct process *process,
                            const struct capture *capture, uint32_t metric)
{
    struct runtime_settings before = process->settings;
    enum walk_end end = walker_walk(self->walker, process, capture, &self->stack);

    send_settings(self, process, &before);
    self->code_moved_at = MAX(self->code_moved_at, process->code_moved_at);
    if (end != WALK_WHOLE)
        vector_push(&self->stack, marker_frame(TRACE_TRUNCATED));
    if (end == WALK_CUT)
        recorder_lose_amounts(self->recorder, metric, TRACE_CUT_BY_MAX_STACK, 1);
    if (end == WALK_OVERRAN)
        set_window(self, process, 4 * capture->window);
    if (capture->is_32_bit)
        recorder_warn(self->recorder,
                      "%s is a 32-bit program, whose stacks cannot be unwound, so its functions "
                      "have no callers; record a 64-bit build to see them",
                      process->name);
}

static uint32_t metric_of(const struct collector *self, enum event_kind kind, uint32_t event_number)
{
    if (kind == EVENT_COUNTED)
        return (self->allocations.least_period ? METRIC_RESIDENT : 0) + 1 + event_number;
    return kind == EVENT_ALLOCATION ? METRIC_ALLOCATED : 0;
}

static void build_stack(struct collector *self, struct process *process, const struct event *event)
{
    const struct event_sample *sample = &event->sample;

    self->stack.count = 0;
    if (sample->marker)
        vector_push(&self->stack, marker_frame(sample->marker));
    for (size_t i = 0; i < sample->kernel_frame_count; i++)
        vector_push(&self->stack,
                    (struct frame){self->kernel, {sample->kernel_frames[i] - (i > 0)}});
    if (sample->has_user_side && event->time < process->known_since) {
        /* It has only just joined the cgroup, and may have run other code before we looked. */
        vector_push(&self->stack, marker_frame(TRACE_UNKNOWN));
        vector_push(&self->stack, marker_frame(TRACE_TRUNCATED));
    } else if (sample->has_user_side) {
        add_user_frames(self, process, &sample->capture,
                        metric_of(self, event->kind, sample->place));
    }
    if (!self->stack.count)
        vector_push(&self->stack, marker_frame(TRACE_UNKNOWN));
}

static struct recorded_sample describe(struct collector *self, struct process *process,
                                       const struct event *event, uint64_t weight,
                                       enum trace_state state)
{
    struct recorded_sample recorded = {event->time, weight, state, event->pid, .tid = event->tid};

    command_lines_read(self->command_lines, process);
    memcpy(recorded.process_name, process->name, TASK_NAME_SIZE);
    memcpy(recorded.thread_name, tracker_thread(&self->tracker, process, event->tid)->name,
           TASK_NAME_SIZE);
    if (event_has_sample(event) && event->sample.has_user_side)
        runtimes_name_task(process, &event->sample.capture, recorded.task, sizeof(recorded.task));
    return recorded;
}

static void record_counted(struct collector *self, struct recorded_sample sample, uint32_t metric)
{
    sample.weight = (sample.weight + WEIGHT_UNIT / 2) / WEIGHT_UNIT;
    recorder_add_amount(self->recorder, &sample, (struct recorded_amount){metric, .size = 1},
                        &self->stack);
}

static void handle_sample(struct collector *self, const struct event *event)
{
    struct process *process = tracker_process(&self->tracker, event->pid);
    const struct event_sample *sample = &event->sample;
    uint32_t metric = metric_of(self, event->kind, sample->place);

    if (!metric)
        waits_abandon(&self->waits, event->tid, event->time);
    if (process->known_since == AWAITING_EXEC)
        return; /* still the daemon's own code */
    if (event->time < process->known_since && event->time <= self->tracker.blind_until) {
        recorder_lose_amounts(
            self->recorder, metric,
            sample->state == TRACE_RUNNING ? TRACE_LOST_MAPPINGS : TRACE_LOST_WAITS, 1);
        return;
    }
    build_stack(self, process, event);
    instruments_notify(self->instruments, notice_stack, process, event->time, &self->stack);

    struct recorded_sample recorded = describe(self, process, event, sample->weight, sample->state);
    if (event->kind == EVENT_WAIT_BEGIN)
        waits_begin(&self->waits, &recorded, sample,
                    wait_reason_of(&self->tracker, process, &sample->cause), &self->stack);
    else if (event->kind == EVENT_ALLOCATION)
        allocations_add(&self->allocations, process, &recorded, &sample->allocation, &self->stack);
    else if (metric)
        record_counted(self, recorded, metric);
    else
        recorder_add_sample(self->recorder, &recorded, &self->stack);
}

static void handle_loss(struct collector *self, const struct event *event)
{
    if (event->loss.of == EVENT_ALLOCATION || event->loss.of == EVENT_RELEASE)
        allocations_lose(&self->allocations, event);
    else
        recorder_lose_amounts(self->recorder, metric_of(self, event->loss.of, event->loss.kind),
                              event->loss.cause, event->loss.count);
}

static void handle_waking(struct collector *self, const struct event *event)
{
    struct process *process = event->pid ? tracker_process(&self->tracker, event->pid) : NULL;
    struct recorded_sample waker = {.time = event->time, .weight = event->sample.weight};

    self->stack.count = 0;
    if (process && event->time < process->known_since) {
        waker.weight = 0; /* its code is not known, so it counts as passed over */
    } else if (process) {
        build_stack(self, process, event);
        if (!event->sample.has_user_side)
            self->stack.items[0] = marker_frame(TRACE_EXIT);
        waker = describe(self, process, event, waker.weight, TRACE_RUNNING);
    }
    waits_wake(&self->waits, event->sample.woken_tid, &waker, &self->stack);
}

static void handle_wait_tail(struct collector *self, const struct event *event)
{
    struct process *process = tracker_process(&self->tracker, event->pid);
    struct recorded_sample recorded = describe(self, process, event, 0, TRACE_WAITING);

    waits_add_tail(&self->waits, &recorded, event,
                   wait_reason_of(&self->tracker, process, &event->wait.outcome.cause));
}

static void handle_process_event(struct collector *self, const struct event *event)
{
    if (event->kind == EVENT_EXEC)
        command_lines_drop(self->command_lines, event->pid, event->time);
    tracker_apply(&self->tracker, event);

    struct process *process = id_map_get(&self->tracker.processes, event->pid);
    if (process && event->kind == EVENT_FORK && event->pid == event->tid) {
        runtimes_notice_fork(process, id_map_get(&self->tracker.processes, event->parent.pid),
                             event->time);
        instruments_notify(self->instruments, notice_fork, process, event->parent.pid, event->time);
    }
    if (process && event->kind == EVENT_EXIT)
        waits_abandon(&self->waits, event->tid, event->time);
}

static void handle_fault(struct collector *self, const struct event *event)
{
    struct process *process = tracker_process(&self->tracker, event->pid);
    const struct mapping *mapping = address_space_find(&process->space, event->fault_pc);

    if (mapping)
        instruments_notify(self->instruments, notice_fault, process, mapping, event->fault_pc);
}

static void handle(struct event_sink *sink, const struct event *event)
{
    struct collector *self = CONTAINER_OF(sink, struct collector, sink);

    self->now = event->time;
    if (event_has_sample(event) && event->kind != EVENT_WAKING)
        handle_sample(self, event);
    else if (event->kind == EVENT_RELEASE)
        allocations_release(&self->allocations, event);
    else if (event->kind == EVENT_WAIT_END)
        waits_end(&self->waits, event);
    else if (event->kind == EVENT_WAKING)
        handle_waking(self, event);
    else if (event->kind == EVENT_WAIT_TAIL)
        handle_wait_tail(self, event);
    else if (event->kind == EVENT_FAULT)
        handle_fault(self, event);
    else if (event->kind == EVENT_LOSS)
        handle_loss(self, event);
    else
        handle_process_event(self, event);
}

static uint64_t fill_backlog(struct collector *self)
{
    self->chore_due = monotonic_now() + CHORE_INTERVAL;
    return self->source->operations->drain(self->source, &self->backlog.sink);
}

static void keep_draining(struct chore *chore)
{
    struct collector *self = CONTAINER_OF(chore, struct collector, chore);

    if (monotonic_now() >= self->chore_due && !backlog_is_full(&self->backlog))
        fill_backlog(self);
}

void collector_init(struct collector *collector, struct source *source, struct recorder *recorder,
                    struct instruments *instruments)
{
    const struct helpers *helpers = recorder_helpers(recorder);

    *collector = (struct collector){
        .sink = {handle},
        .observer = {notice_mapping, forget},
        .source = source,
        .recorder = recorder,
        .instruments = instruments,
        .chore = {keep_draining},
        .walker = walker_create(),
        .kernel = kernel_code_create(helpers->names),
        .waits = {.recorder = recorder},
        .allocations = {.recorder = recorder},
    };
    source->warnings = recorder_warnings(recorder);
    backlog_init(&collector->backlog);
    tracker_init(&collector->tracker, &collector->observer, helpers);
    helper_set_chore(helpers->tables, &collector->chore);
}

void collector_deinit(struct collector *collector)
{
    helper_set_chore(recorder_helpers(collector->recorder)->tables, NULL);
    backlog_deinit(&collector->backlog);
    waits_deinit(&collector->waits);
    allocations_deinit(&collector->allocations);
    tracker_deinit(&collector->tracker);
    walker_destroy(collector->walker);
    code_release(collector->kernel);
    vector_deinit(&collector->stack);
}

uint64_t collector_drain(struct collector *collector)
{
    uint64_t now = fill_backlog(collector);

    backlog_release(&collector->backlog, &collector->sink);
    collector->now = now;
    if (allocations_advance(&collector->allocations, now))
        instruments_notify(collector->instruments, set_allocation_period,
                           collector->allocations.period);
    if (now < collector->code_moved_at + HURRY_DURATION)
        collector->source->deadline =
            MIN(collector->source->deadline, now + HURRIED_DRAIN_INTERVAL);
    if (collector->backlog.filling.count)
        collector->source->deadline = now; /* those came during a wait, and will wake nobody */
    return now;
}

void collector_refresh(struct collector *collector, uint64_t now)
{
    id_map_each (struct process, process, &collector->tracker.processes) {
        struct runtime_settings before = process->settings;

        if (process->stubs && process->stubs->samples_allocations && !process->ended) {
            struct event event = {EVENT_FORK, now, process->pid, .tid = process->pid};
            struct recorded_sample sample = describe(collector, process, &event, 0, TRACE_RUNNING);

            allocations_note_resident(&collector->allocations, &sample);
        }
        if (!process->runtimes || process->ended)
            continue;
        runtimes_refresh(process, now);
        send_settings(collector, process, &before);
    }
}

void collector_settle(struct collector *collector, uint64_t now)
{
    waits_settle(&collector->waits, now);
    tracker_tidy(&collector->tracker, now);
    if (collector->tracker.objects.out_of_descriptors)
        recorder_warn(collector->recorder,
                      "too many open files, so some code is unnamed and its stacks are truncated; "
                      "raise the limit with ulimit -n");
}
