#include "analyzer/input/trace.h"

#include <sys/param.h>

#include "analyzer/input/tables.h"
#include "analyzer/model/patterns.h"

/* A sample that stands for more periods than this is a measured time, not one tick of a timer. */
static const uint64_t LONGEST_TICK = 4;

/* The latest time within a file that is believed; sums with its start cannot overflow. */
static const uint64_t LATEST_TIME = MAX_AMOUNT;

enum function_use {
    USE_SAMPLED = 1 << 0,
    USE_COUNTED = 1 << 1,
};

/* What the trace's ids stand for in the tally. 0 is not worked out yet. */
struct known_node {
    uint32_t frame;
    uint32_t thread, stack; /* of its latest sample, as the next is likely of that thread too */
};

struct known_thread {
    uint32_t id;
    bool selected;
};

struct trace_input {
    struct tally *tally;
    struct trace_reader *reader;
    const struct trace_header *header;
    const char *name;
    uint64_t start, period;

    VECTOR(uint32_t) functions;
    VECTOR(struct known_node) nodes;
    VECTOR(struct known_thread) threads;
    VECTOR(uint32_t) pending_nodes;
    VECTOR(struct trace_location) pending_locations;

    VECTOR(uint8_t) uses; /* by the tally's function */
    struct table_history tables;
    bool damaged;
};

#define known(vector, id)                                                                          \
    ({                                                                                             \
        if ((id) >= (vector)->count)                                                               \
            vector_resize(vector, (size_t)(id) + 1);                                               \
        &(vector)->items[id];                                                                      \
    })

static uint64_t absolute(const struct trace_input *input, uint64_t time)
{
    return input->start + MIN(time, LATEST_TIME);
}

static bool is_selected(const struct trace_input *input, uint64_t time)
{
    return time >= input->tally->from && time < input->tally->to;
}

static uint32_t function_of(struct trace_input *input, uint32_t id)
{
    uint32_t *function = known(&input->functions, id);

    if (id && !*function) {
        struct trace_function defined = trace_reader_function(input->reader, id);

        *function = tally_function(input->tally, &defined);
    }
    return *function;
}

/* Adds the frames of one node: a real function, then what was inlined into it. */
static uint32_t add_frames(struct trace_input *input, uint32_t frame, uint32_t location)
{
    struct tally *tally = input->tally;

    while (location) {
        struct trace_location place = trace_reader_location(input->reader, location);

        vector_push(&input->pending_locations, place);
        location = place.inlined_into;
    }
    while (input->pending_locations.count) {
        struct trace_location place =
            input->pending_locations.items[--input->pending_locations.count];
        struct frame next = {frame, function_of(input, place.function),
                             .inlined = place.inlined_into != 0};

        if (tally->selection->by_line) {
            next.file = tally_string(tally, place.file);
            next.line = place.line;
        }
        if (next.inlined)
            tally->functions.items[next.function].coverage.inlined = true;
        else
            *known(&input->uses, next.function) |= USE_SAMPLED;
        frame = frame_intern(&tally->frames, next);
        tally->work_left -= WORK_OF_A_FRAME;
    }
    return frame;
}

static bool resolve_node(struct trace_input *input, uint32_t id, struct error *error)
{
    for (; id && !known(&input->nodes, id)->frame; id = trace_reader_node(input->reader, id).parent)
        vector_push(&input->pending_nodes, id);

    uint32_t frame = input->nodes.items[id].frame;
    while (input->pending_nodes.count) {
        id = input->pending_nodes.items[--input->pending_nodes.count];
        frame = add_frames(input, frame, trace_reader_node(input->reader, id).location);
        input->nodes.items[id].frame = frame;
        if (!tally_check(input->tally, error))
            return false;
    }
    return true;
}

static struct known_thread thread_of(struct trace_input *input, uint32_t id)
{
    struct tally *tally = input->tally;
    struct known_thread *thread = known(&input->threads, id);

    if (!thread->id) {
        struct trace_thread defined = trace_reader_thread(input->reader, id);

        thread->id = tally_thread(tally, input->header->host, &defined);
        thread->selected =
            selects_thread(tally->selection, &tally->threads.items[thread->id].thread);
    }
    return *thread;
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
    *weight = (struct weight){time, waiting ? time : 0, 1, (double)time * (double)tick};
    return true;
}

static bool add_sample(struct trace_input *input, const struct trace_sample *sample,
                       struct error *error)
{
    struct tally *tally = input->tally;
    struct known_thread thread = thread_of(input, sample->thread);
    struct weight weight;
    uint64_t since, until;

    tally->work_left += WORK_A_SAMPLE;
    if (!thread.selected || !weigh(input, sample, &weight, &since, &until))
        return tally_check(tally, error);

    struct known_node *node = known(&input->nodes, sample->node);
    if (!node->thread || (tally->by_thread && node->thread != thread.id)) {
        if (!node->frame && !resolve_node(input, sample->node, error))
            return false;
        node = &input->nodes.items[sample->node];
        node->thread = thread.id;
        node->stack = tally_stack(tally, thread.id, node->frame);
        if (!tally_check(tally, error))
            return false;
    }
    tally_weight(tally, thread.id, node->stack, &weight);
    if (weight.waiting || since != until)
        tally->profile->uniform = false;
    if (tally->timeline.width)
        timeline_add(&tally->timeline, node->stack, since, until, &weight);
    return true;
}

/* Counts cannot be split, so each is taken whole if most of its time is selected. */
static void add_calls(struct trace_input *input, const struct trace_calls *calls)
{
    struct tally *tally = input->tally;
    uint64_t since = absolute(input, calls->since), until = absolute(input, calls->time);
    uint64_t edges[] = {tally->from, tally->to};
    uint32_t process = tally_process(tally, input->header->host, calls->pid);

    tally->processes.items[process].has_calls = true;
    if (!selects_pid(tally->selection, calls->pid))
        return;
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        if (since < edges[i] && edges[i] < until)
            tally->calls_misfit[i] =
                MAX(tally->calls_misfit[i], MIN(edges[i] - since, until - edges[i]));
    }
    if (calls->count && is_selected(input, since / 2 + until / 2)) {
        uint32_t caller = function_of(input, calls->caller);

        tally_calls(tally, (struct tally_calls){process, caller,
                                                function_of(input, calls->function), calls->count});
    }
}

static void add_coverage(struct trace_input *input, const struct trace_coverage *recorded)
{
    uint32_t function = function_of(input, recorded->function);
    struct coverage *coverage = &input->tally->functions.items[function].coverage;

    coverage->inlined |= recorded->inlined;
    if (recorded->counted) {
        coverage->counted = true;
        *known(&input->uses, function) |= USE_COUNTED;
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
    tally->profile->summary.damaged_inputs += !input->damaged;
    tally->profile->summary.lost += damage->samples;
    input->damaged = true;
    if (intern_count(&tally->notes) > MAX_NOTES)
        return;

    AUTO_FREE char *until =
        damage->to_end ? copy_string("its end") : copy_string(format_duration(damage->until).text);
    note(input, format_string("is damaged at byte %s: %s could not be read, so all from %s to %s "
                              "is lost (%s%s sample%s%s).",
                              format_count(damage->offset).text, format_size(damage->size).text,
                              format_duration(damage->since).text, until,
                              damage->to_end ? "at least " : "", format_count(damage->samples).text,
                              plural(damage->samples),
                              input->header->features & TRACE_CALLS ? ", and calls" : ""));
}

static void add_to_summary(struct trace_input *input, uint64_t since, uint64_t until)
{
    struct tally *tally = input->tally;
    struct profile *profile = tally->profile;
    struct summary *summary = &profile->summary;
    const struct trace_header *header = input->header;

    if (!summary->input_count++) {
        summary->target = tally_text(tally, *header->target ? header->target : input->name);
        summary->host = tally_text(tally, header->host);
    }
    summary->start = summary->start ? MIN(summary->start, since) : since;
    summary->end = MAX(summary->end, until);
    summary->duration += until - since;
    summary->frequency = MAX(summary->frequency, header->frequency);
    summary->max_stack = MAX(summary->max_stack, header->max_stack);
    summary->features |= header->features;
    intern_string(&tally->hosts, header->host, NULL);
    tally->inputs_with_calls += (header->features & TRACE_CALLS) != 0;
    tally->inputs_with_callers += (header->features & TRACE_CALLERS) != 0;
    tally->inputs_with_waiting += (header->features & TRACE_WALL) != 0;

    if ((profile->period && profile->period != input->period) ||
        (header->features & TRACE_NO_KERNEL))
        profile->uniform = false;
    profile->period = profile->period ? MIN(profile->period, input->period) : input->period;
}

static void finish(struct trace_input *input, const struct trace_end *end)
{
    struct tally *tally = input->tally;
    uint64_t last = absolute(input, end->time);
    uint64_t since = MAX(input->start, tally->from), until = MIN(last, tally->to);

    tally->last_time = MAX(tally->last_time, last);
    if (since > until || (since == until && last > input->start))
        return;
    add_to_summary(input, since, until);

    bool first_part;
    intern(&tally->recordings, &input->header->recording_id, sizeof(uint64_t), &first_part);
    table_history_finish(&input->tables, tally->profile, !first_part);
    for (size_t id = 0; id < input->uses.count; id++)
        tally->functions.items[id].coverage.partial |= input->uses.items[id] == USE_SAMPLED;
    if (!end->finished) {
        tally->profile->summary.unfinished_inputs++;
        note(input,
             format_string("is unfinished: the recorder was killed or is still running, or "
                           "the file was cut. It was read up to its last whole frame, at %s.",
                           format_duration(end->time).text));
    }
}

static void forget_ids(struct trace_input *input)
{
    input->functions.count = input->nodes.count = input->threads.count = 0;
}

static bool add_event(struct trace_input *input, const struct trace_event *event,
                      struct error *error)
{
    struct tally *tally = input->tally;

    switch (event->kind) {
    case TRACE_EVENT_SAMPLE:
        return add_sample(input, &event->sample, error);
    case TRACE_EVENT_DAMAGE:
        add_damage(input, &event->damage);
        forget_ids(input);
        break;
    case TRACE_EVENT_RESET:
        forget_ids(input);
        break;
    case TRACE_EVENT_LOSS:
        if ((size_t)event->loss.cause < COUNT_OF(tally->losses) &&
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
        table_history_add(&input->tables, tally, &event->table, absolute(input, event->table.time),
                          input->header->part && !event->table.time);
        break;
    case TRACE_EVENT_NOTE:
        tally_note(tally, tally_text(tally, event->note.text));
        break;
    case TRACE_EVENT_END:
        finish(input, &event->end);
        break;
    }
    return tally_check(tally, error);
}

static bool read_events(struct trace_input *input, struct error *error)
{
    struct trace_event event;

    do {
        if (!trace_reader_next(input->reader, &event, error))
            return false;
        if (!add_event(input, &event, error))
            return fail(error, "cannot read %s: %s", input->name, error->message);
    } while (event.kind != TRACE_EVENT_END);
    return true;
}

bool read_trace(struct tally *tally, struct trace_reader *reader, const char *name,
                struct error *error)
{
    const struct trace_header *header = trace_reader_header(reader);
    struct trace_input input = {tally,
                                reader,
                                header,
                                name,
                                MIN(header->start, LATEST_TIME),
                                .period = MAX(1, SECOND / MAX(1, header->frequency))};
    bool read = read_events(&input, error);

    vector_deinit(&input.functions);
    vector_deinit(&input.nodes);
    vector_deinit(&input.threads);
    vector_deinit(&input.pending_nodes);
    vector_deinit(&input.pending_locations);
    vector_deinit(&input.uses);
    table_history_deinit(&input.tables);
    return read;
}
