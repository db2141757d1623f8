#include "analyzer/input/trace.h"

#include <math.h>
#include <sys/param.h>

#include "analyzer/model/fold/patterns.h"

/* A sample that stands for more periods than this is a measured time, not one tick of a timer. */
static const uint64_t LONGEST_TICK = 4;

/* The latest time within a file that is believed; sums with its start cannot overflow. */
static const uint64_t LATEST_TIME = MAX_AMOUNT;

static uint64_t absolute(const struct trace_input *input, uint64_t time)
{
    return input->start + MIN(time, LATEST_TIME);
}

static bool is_selected(const struct trace_input *input, uint64_t time)
{
    return time >= input->tally->from && time < input->tally->to;
}

/* A tick falls at one moment. A measured time is cut to the part of it that is selected. */
static bool weigh(const struct trace_input *input, const struct trace_sample *sample,
                  struct weight *weight, uint64_t *since, uint64_t *until)
{
    const struct tally *tally = input->tally;
    bool waiting = sample->state == TRACE_WAITING;
    uint64_t time = sample->weight, tick = MIN(time, LONGEST_TICK * input->period);

    if (tally->selection->time == (waiting ? TIME_CPU : TIME_WAITING))
        return false;
    *since = *until = absolute(input, sample->time);
    if (time > tick) {
        uint64_t end = *until, begin = end - MIN(time, end);

        *since = MAX(begin, tally->from);
        *until = MIN(end, tally->to);
        if (*since >= *until)
            return false;
        time -= (*since - begin) + (end - *until);
    } else if (!is_selected(input, *until)) {
        return false;
    }
    *weight = (struct weight){time, waiting ? time : 0, 1, .variance = (double)time * (double)tick};
    return true;
}

static void note_process(struct trace_input *input, uint32_t thread, uint32_t stack)
{
    struct tally *tally = input->tally;
    struct recorded_process process = {input->header->recording_id,
                                       tally->threads.items[thread].process};

    if (input->header->features & TRACE_CALLS)
        uncounted_note_sample(&tally->uncounted, process, tally->stacks.items[stack].node);
}

/* The selected time that a sample tells of its own thread. Its weight may include other waits. */
static struct span own_time(const struct trace_input *input, const struct trace_sample *sample)
{
    const struct tally *tally = input->tally;
    uint64_t end = absolute(input, sample->time);
    uint64_t length = sample->wait.reason ? sample->wait.length : sample->weight;
    uint64_t from = MAX(end - MIN(end, length), MAX(tally->from, tally->inputs.items[0].start));

    return (struct span){from, MAX(from, MIN(end, tally->to))};
}

/* `weight` is NULL if the sample is not selected. */
static bool add_wait(struct trace_input *input, const struct trace_sample *sample, uint32_t stack,
                     const struct weight *weight, struct error *error)
{
    struct tally *tally = input->tally;
    const struct trace_wait *wait = &sample->wait;
    struct wait_piece piece = {wait, trace_ids_thread(&input->ids, sample->thread).id,
                               .stack = stack};

    if (!tally->selection->with_waits || sample->state != TRACE_WAITING ||
        (!weight && !wait_sums_is_open(&tally->waits, piece.thread)))
        return true;
    if (!trace_ids_frame(&input->ids, wait->waker_node, &piece.waker_frame, error))
        return false;
    if (wait->waker_thread)
        piece.waker_thread = trace_ids_thread(&input->ids, wait->waker_thread).id;
    if (weight) {
        struct span own = own_time(input, sample);

        piece.time = weight->amount;
        piece.length = wait->reason ? own.to - own.from : 0;
    }
    (weight ? wait_sums_add : wait_sums_end)(tally, &piece);
    return tally_check(tally, error);
}

static bool add_sample(struct trace_input *input, const struct trace_sample *sample,
                       struct error *error)
{
    struct tally *tally = input->tally;
    struct known_thread thread = trace_ids_thread(&input->ids, sample->thread);
    struct weight weight;
    uint64_t since, until;
    uint32_t stack;

    if (!thread.selected || !weigh(input, sample, &weight, &since, &until))
        return add_wait(input, sample, 0, NULL, error) && tally_check(tally, error);
    if (!trace_ids_stack(&input->ids, thread.id, sample->node, &stack, error))
        return false;
    tally_weight(tally, thread.id, stack, &weight);
    note_process(input, thread.id, stack);
    tally->uneven |= weight.waiting || since != until;
    if (weight.amount > input->period + input->period / 2)
        tally->surplus += weight.amount - input->period;
    if (tally->timeline.width)
        timeline_add(&tally->timeline, stack, since, until, &weight);
    if (tally->selection->with_stalls)
        stretches_add(
            tally, &(struct stretch_sample){thread.id, tally->stacks.items[stack].node,
                                            own_time(input, sample), input->period,
                                            sample->state == TRACE_WAITING ? &sample->wait : NULL});
    return add_wait(input, sample, stack, &weight, error);
}

/* A level holds what was taken in the selected time, and not released before that time's end. */
static bool selects_amount(const struct trace_input *input, const struct trace_amount *amount)
{
    uint64_t time = absolute(input, amount->time);

    if (!input->tally->metric.is_level)
        return is_selected(input, time);

    uint64_t taken = amount->since < 0 ? input->start - MIN(input->start, -(uint64_t)amount->since)
                                       : absolute(input, amount->since);
    return input->level_counts && is_selected(input, taken) &&
           (!amount->released || time < input->tally->to);
}

static bool add_amount(struct trace_input *input, const struct trace_amount *amount,
                       struct error *error)
{
    struct tally *tally = input->tally;
    struct known_thread thread = trace_ids_thread(&input->ids, amount->thread);
    uint64_t unseen = amount->amount - MIN(amount->amount, amount->size);
    struct weight weight = {amount->amount, 0, 1, (double)amount->amount * (double)unseen,
                            amount->size ? (double)amount->amount / (double)amount->size : NAN};
    uint64_t time = absolute(input, amount->time);
    uint32_t stack;

    if (thread.selected && input->level_counts && time < tally->to) {
        curve_change(&tally->curve, input->recording, amount->amount, amount->released);
        curve_mark(&tally->curve, MAX(time, tally->from));
    }
    if (!thread.selected || !selects_amount(input, amount))
        return tally_check(tally, error);
    if (!trace_ids_stack(&input->ids, thread.id, amount->node, &stack, error))
        return false;
    if (!tally->metric.is_level) {
        tally_weight(tally, thread.id, stack, &weight);
        note_process(input, thread.id, stack);
        if (tally->timeline.width)
            timeline_add(&tally->timeline, stack, time, time, &weight);
    } else if (tally_admits(tally, weight.amount)) {
        levels_add(&tally->levels, (struct holder){input->recording, thread.id, stack}, &weight,
                   amount->released);
    }
    return tally_check(tally, error);
}

/* An allocation on a managed heap, which has no size of its own, causes some of the collections. */
static bool add_cause_of_collection(struct trace_input *input, const struct trace_amount *amount,
                                    struct error *error)
{
    struct tally *tally = input->tally;
    struct known_thread thread = trace_ids_thread(&input->ids, amount->thread);
    struct frame collection = {0};

    if (amount->size || !thread.selected || !is_selected(input, absolute(input, amount->time)))
        return true;
    if (!trace_ids_frame(&input->ids, amount->node, &collection.parent, error))
        return false;
    collection.function = tally_marker(tally, TRACE_GARBAGE_COLLECTION);

    uint32_t stack = tally_stack(tally, thread.id, frame_intern(&tally->frames, collection));
    vector_resize(&tally->managed_bytes, tally->stacks.count);
    tally->managed_bytes.items[stack] =
        MIN(MAX_AMOUNT, tally->managed_bytes.items[stack] + MIN(MAX_AMOUNT, amount->amount));
    return tally_check(tally, error);
}

/* From `time` on the trace defines its ids anew, and states its levels anew. */
static void restart(struct trace_input *input, uint64_t time)
{
    struct tally *tally = input->tally;

    trace_ids_forget(&input->ids);
    input->level_counts = tally->metric.is_level && time < tally->to;
    if (!input->level_counts)
        return;
    input->recording = levels_restart(&tally->levels, input->header->recording_id);
    curve_restart(&tally->curve, input->recording);
}

/* Counts cannot be split, so each is taken whole if most of its time is selected. */
static void add_calls(struct trace_input *input, const struct trace_calls *calls)
{
    struct tally *tally = input->tally;
    uint64_t since = absolute(input, calls->since), until = absolute(input, calls->time);
    uint64_t edges[] = {tally->from, tally->to};
    uint32_t process = tally_process(tally, input->header->host, calls->pid);

    tally->processes.items[process].has_calls = true;
    uncounted_note_calls(&tally->uncounted,
                         (struct recorded_process){input->header->recording_id, process});
    if (!selects_pid(tally->selection, calls->pid))
        return;
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        if (since < edges[i] && edges[i] < until)
            tally->calls_misfit[i] =
                MAX(tally->calls_misfit[i], MIN(edges[i] - since, until - edges[i]));
    }
    if (calls->count && is_selected(input, since / 2 + until / 2)) {
        uint32_t caller = trace_ids_function(&input->ids, calls->caller);

        tally_calls(tally, (struct tally_calls){process, caller,
                                                trace_ids_function(&input->ids, calls->function),
                                                calls->count});
    }
}

static void add_coverage(struct trace_input *input, const struct trace_coverage *recorded)
{
    uint32_t function = trace_ids_function(&input->ids, recorded->function);
    struct coverage *coverage = &input->tally->functions.items[function].coverage;

    coverage->inlined |= recorded->inlined;
    if (recorded->counted) {
        coverage->counted = true;
        trace_ids_use(&input->ids, function, USE_COUNTED);
    } else {
        coverage->partial = true;
        coverage->refusal =
            tally_text(input->tally, *recorded->reason ? recorded->reason : "no reason was stored");
    }
}

static void note(struct trace_input *input, char *what)
{
    AUTO_FREE char *text = format_string("%s %s", input->name, what);

    tally_note(input->tally, tally_text(input->tally, text));
    free(what);
}

static void add_damage(struct trace_input *input, const struct trace_damage *damage)
{
    struct tally *tally = input->tally;

    if (absolute(input, damage->since) >= tally->to ||
        (!damage->to_end && absolute(input, damage->until) < tally->from))
        return;
    tally_last_input(tally)->damaged = true;
    tally_last_input(tally)->damaged_samples += input->metric ? 0 : damage->samples;
    if (intern_count(&tally->notes) > MAX_NOTES)
        return;

    AUTO_FREE char *until =
        damage->to_end ? copy_string("its end") : copy_string(format_duration(damage->until).text);
    note(input, format_string("is damaged at byte %s: %s could not be read, so all from %s to %s "
                              "is lost (%s%s sample%s%s%s).",
                              format_count(damage->offset).text, format_size(damage->size).text,
                              format_duration(damage->since).text, until,
                              damage->to_end ? "at least " : "", format_count(damage->samples).text,
                              plural(damage->samples),
                              input->metric ? " of time, and an unknown number of this metric" : "",
                              input->header->features & TRACE_CALLS ? ", and calls" : ""));
}

static void finish(struct trace_input *input, const struct trace_end *end)
{
    struct tally_input *read = tally_last_input(input->tally);
    struct span selected;

    input->ended = true;
    read->unfinished = !end->finished;
    if (read->unfinished && tally_selects_input(input->tally, read, &selected))
        note(input,
             format_string("is unfinished: the recorder was killed or is still running, or "
                           "the file was cut. It was read up to its last whole frame, at %s.",
                           format_duration(end->time).text));
}

static bool add_event(struct trace_input *input, const struct trace_event *event,
                      struct error *error)
{
    struct tally *tally = input->tally;

    switch (event->kind) {
    case TRACE_EVENT_SAMPLE:
        tally->work_left += WORK_A_SAMPLE;
        return input->metric || add_sample(input, &event->sample, error);
    case TRACE_EVENT_AMOUNT:
        tally->work_left += WORK_A_SAMPLE;
        if (event->amount.metric == input->allocated)
            return add_cause_of_collection(input, &event->amount, error);
        return event->amount.metric != input->metric || add_amount(input, &event->amount, error);
    case TRACE_EVENT_DAMAGE:
        add_damage(input, &event->damage);
        if (!event->damage.to_end)
            restart(input, absolute(input, event->damage.until));
        break;
    case TRACE_EVENT_RESET:
        restart(input, tally_last_input(tally)->end);
        break;
    case TRACE_EVENT_LOSS:
        if (event->loss.metric == input->metric &&
            (size_t)event->loss.cause < COUNT_OF(tally->losses) &&
            is_selected(input, absolute(input, event->loss.time)))
            tally->losses[event->loss.cause] += event->loss.count;
        break;
    case TRACE_EVENT_CALLS:
        add_calls(input, &event->calls);
        break;
    case TRACE_EVENT_COVERAGE:
        add_coverage(input, &event->coverage);
        break;
    case TRACE_EVENT_TABLE:
        table_history_add(&tally->unsettled.tables, tally, &event->table,
                          absolute(input, event->table.time),
                          input->header->part && !event->table.time);
        break;
    case TRACE_EVENT_NOTE:
        tally_note(tally, tally_text(tally, event->note.text));
        break;
    case TRACE_EVENT_PROGRESS:
        tally_last_input(tally)->end = absolute(input, event->progress.time);
        break;
    case TRACE_EVENT_END:
        finish(input, &event->end);
        break;
    }
    return tally_check(tally, error);
}

bool trace_input_read_frame(struct trace_input *input, struct error *error)
{
    struct trace_event event;

    do {
        if (!trace_reader_next(input->ids.reader, &event, error))
            return false;
        if (!add_event(input, &event, error))
            return fail(error, "cannot read %s: %s", input->name, error->message);
    } while (event.kind != TRACE_EVENT_PROGRESS && event.kind != TRACE_EVENT_END);
    return true;
}

/* Offers the trace's metrics to the tally. Returns the selected one, with no name if it is absent.
 */
static struct metric find_metric(struct trace_input *input)
{
    static const enum unit units[] = {[TRACE_EVENTS] = UNIT_EVENTS,
                                      [TRACE_BYTES] = UNIT_BYTES,
                                      [TRACE_NANOSECONDS] = UNIT_NANOSECONDS};
    struct tally *tally = input->tally;
    const char *wanted = tally->selection->metric;
    struct metric found = {0};

    if (!wanted)
        found = tally_metric(tally, TIME_METRIC, UNIT_NANOSECONDS, false);
    for (uint32_t id = 1; id <= input->header->metric_count; id++) {
        const struct trace_metric *stored = &input->header->metrics[id - 1];

        /* What a later writer means by another unit or kind cannot be guessed. */
        if (stored->unit >= COUNT_OF(units) || stored->kind > TRACE_LEVEL)
            continue;

        struct metric metric =
            tally_metric(tally, stored->name, units[stored->unit], stored->kind == TRACE_LEVEL);
        if (!wanted && tally->selection->mine && !tally->selection->timeline &&
            strcmp(metric.name, TRACE_ALLOCATED) == 0)
            input->allocated = id;
        if (wanted && !found.name && strcasecmp(metric.name, wanted) == 0) {
            found = metric;
            input->metric = id;
            input->period = MAX(1, stored->period);
        }
    }
    return found;
}

bool trace_input_init(struct trace_input *input, struct tally *tally, struct trace_reader *reader,
                      const char *name, struct error *error)
{
    static const uint64_t features_of_time = TRACE_WALL | TRACE_PROBED | TRACE_NO_KERNEL;
    const struct trace_header *header = trace_reader_header(reader);

    *input = (struct trace_input){.tally = tally,
                                  .ids = {.tally = tally, .reader = reader},
                                  .header = header,
                                  .name = name,
                                  .start = MIN(header->start, LATEST_TIME),
                                  .period = MAX(1, SECOND / MAX(1, header->frequency))};

    struct metric metric = find_metric(input);
    if (!metric.name) {
        tally->inputs_without_metric++;
        input->ended = true;
        return true;
    }

    struct tally_input file = {
        .target = tally_text(tally, *header->target ? header->target : name),
        .host = tally_text(tally, header->host),
        .period = input->period,
        .start = input->start,
        .end = input->start,
        .recording = header->recording_id,
        .frequency = header->frequency,
        .max_stack = header->max_stack,
        .features = header->features & ~(input->metric ? features_of_time : 0),
    };
    if (!tally_begin_input(tally, &file, metric, error))
        return fail(error, "cannot add %s: %s", name, error->message);
    tally->uneven |= input->metric != 0;
    restart(input, input->start);
    return true;
}

void trace_input_deinit(struct trace_input *input)
{
    trace_ids_deinit(&input->ids);
}

bool read_trace(struct tally *tally, struct trace_reader *reader, const char *name,
                struct error *error)
{
    CLEANUP(trace_input_deinit) struct trace_input input;
    bool read = trace_input_init(&input, tally, reader, name, error);

    while (read && !input.ended)
        read = trace_input_read_frame(&input, error);
    return read;
}
