#include "daemon/session.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "daemon/attach.h"
#include "daemon/core/status_line.h"
#include "daemon/inject/patch/bell.h"
#include "lib/base/clock.h"

#define BATCH_INTERVAL (100 * MILLISECOND)
#define COLLECT_INTERVAL SECOND

/* How long the reader of a pipe may take nothing, once the run should be over. */
#define PATIENCE_AFTER_DURATION (3 * SECOND)
#define PATIENCE_AFTER_SIGNAL SECOND
#define RELAY_CHECK_INTERVAL (5 * MILLISECOND)

enum {
    DRAINING_NICENESS = -10
};

void session_init(struct session *session, const struct options *options, struct target *target,
                  struct output *output, int signal_fd)
{
    *session = (struct session){
        options, target, output, signal_fd, .recorder = recorder_create(output), .bell = -1};
    session->statistics.recorder = session->recorder;
}

void session_deinit(struct session *session)
{
    if (session->source) {
        collector_deinit(&session->collector);
        session->source->operations->close(session->source);
    }
    instruments_deinit(&session->instruments);
    table_statistics_deinit(&session->statistics);
    recorder_destroy(session->recorder);
    close_variable(&session->bell);
    vector_deinit(&session->metrics);
}

static bool open_source(struct session *session, struct error *error)
{
    const struct options *options = session->options;
    AUTO_FREE char *notice = NULL;

    session->source =
        source_open(&session->options->source, session->target->cgroup_id, &notice, error);
    if (!session->source)
        return false;
    collector_init(&session->collector, session->source, session->recorder, &session->instruments);
    if (session->options->target.arguments)
        session->collector.command_lines = recorder_keep_command_lines(session->recorder);
    if (notice)
        recorder_warn(session->recorder, "%s", notice);
    session->collector.allocations.least_period = options->instruments.allocation_period;
    session->collector.allocations.frequency =
        options->has_fixed_period ? 0 : options->source.frequency;
    return !options->source.allocations ||
           session->source->operations->listen(session->source, session->bell, error);
}

/* In the order in which the collector numbers them. */
static void list_metrics(struct session *session)
{
    uint64_t period = session->options->instruments.allocation_period;
    const struct trace_metric of_memory[] = {
        {TRACE_ALLOCATED, TRACE_BYTES, TRACE_FLOW, period},
        {TRACE_LIVE, TRACE_BYTES, TRACE_LEVEL, period},
        {TRACE_RESIDENT, TRACE_BYTES, TRACE_LEVEL, 1},
    };

    vector_append(&session->metrics, of_memory, period ? COUNT_OF(of_memory) : 0);
    vector_each (event, &session->options->source.events)
        vector_push(&session->metrics, (struct trace_metric){event->name, TRACE_EVENTS, TRACE_FLOW,
                                                             event->every ?: 1});
}

static struct trace_header describe(const struct session *session, struct utsname *machine)
{
    const struct options *options = session->options;
    struct trace_header header = {
        .frequency = options->source.frequency,
        .max_stack = session->source->max_stack,
        .features = session->source->features | (options->instruments.calls ? TRACE_CALLS : 0) |
                    (options->instruments.callers ? TRACE_CALLERS : 0),
        .target = session->target->description,
        .host = machine->nodename,
        .kernel = machine->release,
        .writer = "kiri-sampled " KIRI_VERSION,
        .metric_count = session->metrics.count,
        .metrics = session->metrics.items,
    };

    uname(machine);
    (void)!getrandom(&header.recording_id, sizeof(header.recording_id), GRND_INSECURE);
    return header;
}

/* A command is recorded to its end, when its JIT may list its code. A pipe's reader is waiting. */
static uint64_t patience_for_names(const struct session *session)
{
    if (session->output->relay)
        return 0;
    return session->target->kind == TARGET_COMMAND ? UINT64_MAX : 10 * SECOND;
}

/* The earlier trace is moved aside last, so that a run that cannot start leaves it alone. */
static bool start(struct session *session, const struct trace_header *header, struct error *error)
{
    session->began = monotonic_now();
    session->source->operations->set_sampling(session->source, true);
    if (session->target->kind == TARGET_COMMAND &&
        !command_release(&session->target->command, error))
        return false;
    if (!recorder_start(session->recorder, header, session->began, error))
        return false;
    recorder_await_names(session->recorder, patience_for_names(session));

    /* This thread alone: a busy target must not keep it from the ring. */
    setpriority(PRIO_PROCESS, gettid(), DRAINING_NICENESS);
    return true;
}

static void record_own_tables(struct session *session, uint64_t now)
{
    struct recorder_progress progress = recorder_progress(session->recorder);

    table_statistics_record_own(
        &session->statistics, now,
        &(struct own_tables){progress.stacks, progress.locations,
                             walker_rule_statistics(session->collector.walker)});
}

static void print_tables(struct session *session)
{
    status_line_clear();
    record_own_tables(session, monotonic_now());
    table_statistics_print(&session->statistics, stderr);
    instruments_notify(&session->instruments, print);
}

static uint64_t deadline(const struct session *session)
{
    return session->options->duration ? session->began + session->options->duration : UINT64_MAX;
}

static bool should_stop(struct session *session, uint64_t now)
{
    for (struct received_signal signal; (signal = signals_take(session->signal_fd)).number;) {
        if (signal.number != SIGUSR1) {
            session->stopped_by = signal;
            helper_hurry(recorder_helpers(session->recorder)->tables);
            helper_hurry(recorder_helpers(session->recorder)->names);
            return true;
        }
        print_tables(session);
    }
    if (now >= deadline(session))
        return true;
    if (!target_has_ended(session->target))
        return false;
    return !session->options->duration || !session->target->pids.count ||
           !survivors_remain(&session->survivors, &session->collector.tracker, now);
}

static void rest(struct session *session, uint64_t until)
{
    const struct source *source = session->source;

    until = MIN(MIN(until, source->deadline), deadline(session));
    signals_wait(session->signal_fd, target_wake_fd(session->target), source->wake_fd, until);

    struct timespec earliest = timespec_of(MIN(until, source->rest_until));
    if (monotonic_now() < nanoseconds_of(earliest))
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &earliest, NULL);
}

/* The first multiple of `interval` since the start that lies after `now`; never if it is 0. */
static uint64_t next_due(const struct session *session, uint64_t interval, uint64_t now)
{
    return interval ? now + interval - (now - session->began) % interval : UINT64_MAX;
}

/* A failure to write ends the loop too, and is reported when the recorder finishes. */
static bool run(struct session *session, struct error *error)
{
    uint64_t now = session->began, batch_due = now;
    uint64_t collect_due = next_due(session, COLLECT_INTERVAL, now);
    uint64_t rotation_due = next_due(session, session->options->output.rotate, now);

    for (; !should_stop(session, monotonic_now()); rest(session, MIN(batch_due, rotation_due))) {
        now = collector_drain(&session->collector);
        if (now >= MIN(collect_due, rotation_due)) {
            collect_due = next_due(session, COLLECT_INTERVAL, now);
            collector_settle(&session->collector, now);
            record_own_tables(session, now);
            if (!instruments_collect(&session->instruments, now, error))
                return false;
        }
        if (now >= rotation_due) {
            rotation_due = next_due(session, session->options->output.rotate, now);
            recorder_rotate(session->recorder, now);
        }
        if (now >= batch_due) {
            struct recorder_progress progress = recorder_progress(session->recorder);

            batch_due = next_due(session, BATCH_INTERVAL, now);
            if (!recorder_advance(session->recorder, now))
                break;
            collector_refresh(&session->collector, now);
            status_line_show(now - session->began, progress.samples, progress.lost, progress.bytes);
        }
    }
    return true;
}

/* Keeps the first failure's message. */
static bool stop(struct session *session, bool succeeded, struct error *error)
{
    struct error later;

    status_line_clear();
    session->source->operations->set_sampling(session->source, false);
    session->ended = collector_drain(&session->collector);
    collector_settle(&session->collector, session->ended);
    succeeded &=
        instruments_detach(&session->instruments, session->ended, succeeded ? error : &later);

    recorder_advance(session->recorder, session->ended);
    recorder_catch_up(session->recorder);
    record_own_tables(session, session->ended);
    return recorder_finish(session->recorder, session->ended, succeeded ? error : &later) &&
           succeeded;
}

/* Waits while the reader of a pipe takes the rest. A second signal ends the wait at once. */
static bool await_reader(struct session *session, struct error *error)
{
    const struct output *output = session->output;
    enum relay_state state;
    uint64_t stalled_since;

    while ((state = relay_check(output->relay, &stalled_since, error)) == RELAY_BUSY) {
        struct received_signal signal = signals_take(session->signal_fd);
        uint64_t now = monotonic_now();

        if (signal.number && signal.number != SIGUSR1) {
            if (session->stopped_by.number)
                break;
            session->stopped_by = signal;
        }

        uint64_t since = MAX(stalled_since, session->ended);
        if (session->stopped_by.number
                ? now >= since + PATIENCE_AFTER_SIGNAL
                : now >= deadline(session) && now >= since + PATIENCE_AFTER_DURATION)
            break;
        signals_wait(session->signal_fd, -1, -1, now + RELAY_CHECK_INTERVAL);
    }
    if (state == RELAY_BUSY)
        return fail(error, "cannot write %s: its reader has stalled, so the trace lacks its end",
                    output->name);
    return state == RELAY_DONE;
}

static bool finish(struct session *session, bool succeeded, struct error *error)
{
    bool stopped = stop(session, succeeded, error);

    session->timed_out = session->ended >= deadline(session);
    return (!session->output->relay || await_reader(session, error)) && stopped;
}

bool session_record(struct session *session, struct error *error)
{
    struct utsname machine;
    struct error later;
    bool needs_bell =
        session->options->source.allocations || session->options->instruments.tables.count;

    list_metrics(session);
    if (helper_start(recorder_helpers(session->recorder)->tables, error) &&
        (!needs_bell || (session->bell = bell_create(error)) >= 0) &&
        instruments_init(&session->instruments, &session->options->instruments,
                         (struct instrument_context){
                             session->recorder, &session->collector.tracker.objects, session->bell},
                         error) &&
        open_source(session, error) && session_attach(session, error)) {
        struct trace_header header = describe(session, &machine);

        if (start(session, &header, error))
            return finish(session, run(session, error), error);
    }
    command_cancel(&session->target->command);
    instruments_detach(&session->instruments, monotonic_now(), &later);
    return false;
}
