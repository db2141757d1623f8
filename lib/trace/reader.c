#include "lib/trace/reader.h"

#include <inttypes.h>

#include "lib/trace/events.h"
#include "lib/trace/frame_reader.h"

struct trace_reader {
    struct frame_reader frames;
    struct trace_header header;
    byte_vector header_content; /* holds its strings */
    struct trace_metric metrics[TRACE_MAX_METRICS];

    struct frame_record frame; /* the latest that was read */
    uint64_t next_sequence;
    uint64_t cut_bytes;
    bool in_frame, at_end;

    struct definitions definitions;
    struct cursor records;     /* the rest of the frame */
    struct column_reader rows; /* the rest of the record */
    struct trace_table_step steps[TRACE_MAX_TABLE_STEPS];
};

enum step {
    STEP_FOUND_EVENT,
    STEP_GO_ON,
    STEP_FAILED,
};

bool trace_may_start_with(int byte)
{
    return byte == (ZSTD_MAGICNUMBER & 0xff);
}

static bool starts_with_magic(const byte_vector *content)
{
    return content->count >= sizeof(TRACE_MAGIC) &&
           memcmp(content->items, TRACE_MAGIC, sizeof(TRACE_MAGIC)) == 0;
}

static bool not_a_trace(const char *name, struct error *error)
{
    return fail(error, "cannot read %s: it is not a Kiri trace; record one with kiri-sampled",
                name);
}

/* `records` are those after the header's. */
static bool parse_metrics(struct trace_reader *reader, struct cursor records)
{
    reader->header.metrics = reader->metrics;
    while (records.left && !records.failed) {
        uint64_t kind;
        struct cursor record = take_record(&records, &kind);

        if (kind != RECORD_METRIC)
            continue;
        if (reader->header.metric_count == TRACE_MAX_METRICS)
            return false;

        struct trace_metric *metric = &reader->metrics[reader->header.metric_count++];
        metric->name = cursor_string(&record);
        metric->unit = cursor_varint(&record);
        metric->kind = cursor_varint(&record);
        metric->period = cursor_varint(&record);
        if (record.failed)
            return false;
    }
    return !records.failed;
}

static bool parse_header(struct trace_reader *reader, struct error *error)
{
    const char *name = reader->frames.name;
    struct cursor content = cursor_over(reader->header_content.items, reader->header_content.count);
    struct trace_header *header = &reader->header;
    uint64_t kind;

    cursor_take(&content, sizeof(TRACE_MAGIC));

    uint64_t version = cursor_varint(&content);
    if (version > TRACE_VERSION)
        return fail(error,
                    "cannot read %s: it has format version %" PRIu64 ", and this release reads up "
                    "to version %d; upgrade kiri-analyze",
                    name, version, TRACE_VERSION);

    struct cursor record = take_record(&content, &kind);
    header->start = cursor_varint(&record);
    header->recording_id = cursor_varint(&record);
    header->part = cursor_varint(&record);
    header->frequency = cursor_varint(&record);
    header->max_stack = cursor_varint(&record);
    header->features = cursor_varint(&record);
    header->target = cursor_string(&record);
    header->host = cursor_string(&record);
    header->kernel = cursor_string(&record);
    header->writer = cursor_string(&record);
    if (kind != RECORD_HEADER || record.failed)
        return not_a_trace(name, error);
    return parse_metrics(reader, content) ||
           fail(error, "cannot read %s: its metrics are malformed, or more than %d", name,
                TRACE_MAX_METRICS);
}

static bool read_header(struct trace_reader *reader, struct error *error)
{
    struct frame_reader *frames = &reader->frames;

    if (!frame_reader_sees_magic(frames))
        return not_a_trace(frames->name, error);
    switch (frame_reader_next(frames, error)) {
    case FRAME_INTACT:
        break;
    case FRAME_FAILED:
        return false;
    case FRAME_NONE_LEFT:
        return fail(error, "cannot read %s: it is empty; record a trace with kiri-sampled",
                    frames->name);
    default:
        return fail(error,
                    "cannot read %s: its header is damaged or cut short, or it is not a Kiri "
                    "trace; copy or record it again",
                    frames->name);
    }
    if (!starts_with_magic(&frames->content))
        return not_a_trace(frames->name, error);
    vector_append(&reader->header_content, frames->content.items, frames->content.count);
    return parse_header(reader, error);
}

struct trace_reader *trace_reader_open_source(struct trace_source source, const char *name,
                                              struct error *error)
{
    struct trace_reader *reader = allocate(1, sizeof(*reader));

    frame_reader_init(&reader->frames, source, name);
    if (read_header(reader, error))
        return reader;
    trace_reader_close(reader);
    return NULL;
}

static ssize_t read_file(void *file, void *to, size_t size)
{
    size_t got = fread(to, 1, size, file);

    return ferror(file) ? -1 : (ssize_t)got;
}

struct trace_source trace_source_of_file(FILE *file)
{
    return (struct trace_source){read_file, file};
}

struct trace_reader *trace_reader_open(FILE *file, const char *name, struct error *error)
{
    return trace_reader_open_source(trace_source_of_file(file), name, error);
}

bool trace_reader_is_finished(const struct trace_reader *reader)
{
    return !reader->in_frame && (reader->frame.flags & FRAME_IS_LAST);
}

void trace_reader_close(struct trace_reader *reader)
{
    if (!reader)
        return;
    frame_reader_deinit(&reader->frames);
    definitions_deinit(&reader->definitions);
    vector_deinit(&reader->header_content);
    free(reader);
}

const struct trace_header *trace_reader_header(const struct trace_reader *reader)
{
    return &reader->header;
}

static enum step refuse(const struct trace_reader *reader, const char *problem, struct error *error)
{
    error_set(error, "cannot read %s: %s", reader->frames.name, problem);
    return STEP_FAILED;
}

static uint64_t samples_through(const struct frame_record *frame)
{
    return frame->samples_before + frame->samples;
}

/* Makes `frame` the one being read. `damage` starts where the previous usable frame ended. */
static enum step enter_frame(struct trace_reader *reader, const struct frame_record *frame,
                             struct trace_damage damage, struct trace_event *event)
{
    bool follows_on = frame->sequence == reader->next_sequence;
    bool resets = reader->next_sequence > 0 && (frame->flags & FRAME_RESETS);

    damage.until = frame->since;
    damage.samples = frame->samples_before - samples_through(&reader->frame);
    reader->frame = *frame;
    reader->in_frame = true;
    reader->next_sequence = frame->sequence + 1;
    if (follows_on && !resets)
        return STEP_GO_ON;
    definitions_deinit(&reader->definitions);
    *event = follows_on ? (struct trace_event){.kind = TRACE_EVENT_RESET}
                        : (struct trace_event){.kind = TRACE_EVENT_DAMAGE, .damage = damage};
    return STEP_FOUND_EVENT;
}

/* Moves to the next frame whose definitions are all at hand. */
static enum step next_frame(struct trace_reader *reader, struct trace_event *event,
                            struct error *error)
{
    struct frame_reader *frames = &reader->frames;
    struct trace_damage damage = {.offset = frames->offset, .since = reader->frame.until};
    struct frame_record last_seen = reader->frame, frame;
    bool only_cut = false;

    for (enum frame_status status;
         (status = frame_reader_next(frames, error)) != FRAME_NONE_LEFT;) {
        if (status == FRAME_FAILED)
            return STEP_FAILED;
        if (status == FRAME_INTACT && !frames->content.count)
            continue; /* padding */
        if (status == FRAME_INTACT && starts_with_magic(&frames->content))
            return refuse(reader, "it is several traces joined together; give them one by one",
                          error);

        struct cursor records = cursor_over(frames->content.items, frames->content.count);
        if (status == FRAME_INTACT && parse_frame_record(&records, &frame) &&
            frame.sequence >= reader->next_sequence) {
            if (frame.sequence == reader->next_sequence || (frame.flags & FRAME_RESETS)) {
                reader->records = records;
                return enter_frame(reader, &frame, damage, event);
            }
            last_seen = frame;
        }
        only_cut = status == FRAME_INCOMPLETE && !damage.size;
        damage.size = frames->offset - damage.offset;
    }

    reader->at_end = true;
    reader->cut_bytes = only_cut ? damage.size : 0;
    if (only_cut || !damage.size)
        return STEP_GO_ON;
    damage.to_end = true;
    damage.until = last_seen.until;
    damage.samples = samples_through(&last_seen) - samples_through(&reader->frame);
    reader->frame.flags = last_seen.flags;
    definitions_deinit(&reader->definitions);
    *event = (struct trace_event){.kind = TRACE_EVENT_DAMAGE, .damage = damage};
    return STEP_FOUND_EVENT;
}

static enum step next_record(struct trace_reader *reader, struct error *error)
{
    uint64_t kind;
    struct cursor payload = take_record(&reader->records, &kind);
    const char *problem = NULL;

    if (!payload.failed && is_definition(kind))
        problem = definitions_add(&reader->definitions, kind, payload);
    else if (payload.failed ||
             (column_count(kind) && !column_reader_init(&reader->rows, kind, payload)))
        problem = "a record is malformed";
    return problem ? refuse(reader, problem, error) : STEP_GO_ON;
}

static enum step next_row(struct trace_reader *reader, struct trace_event *event,
                          struct error *error)
{
    switch (
        read_event(&reader->rows, &reader->header, &reader->definitions, reader->steps, event)) {
    case ROW_IS_EVENT:
        return STEP_FOUND_EVENT;
    case ROW_IS_SKIPPED:
        return STEP_GO_ON;
    default:
        return refuse(reader, "a record is malformed, or uses something undefined", error);
    }
}

bool trace_reader_next(struct trace_reader *reader, struct trace_event *event, struct error *error)
{
    enum step step = STEP_GO_ON;

    while (step == STEP_GO_ON) {
        if (reader->rows.rows_left) {
            step = next_row(reader, event, error);
        } else if (reader->records.left) {
            step = next_record(reader, error);
        } else if (reader->in_frame) {
            reader->in_frame = false;
            event->kind = TRACE_EVENT_PROGRESS;
            event->progress.time = reader->frame.until;
            return true;
        } else if (!reader->at_end) {
            step = next_frame(reader, event, error);
        } else {
            event->kind = TRACE_EVENT_END;
            event->end = (struct trace_end){reader->frame.until,
                                            reader->frame.flags & FRAME_IS_LAST, reader->cut_bytes};
            return true;
        }
    }
    return step == STEP_FOUND_EVENT;
}

struct trace_function trace_reader_function(const struct trace_reader *reader, uint32_t id)
{
    const struct definitions *all = &reader->definitions;
    const struct stored_function *stored = &all->functions.items[id - 1];

    return (struct trace_function){
        .kind = stored->kind,
        .name = definitions_string(all, stored->name),
        .module = definitions_string(all, stored->module),
        .object = definitions_string(all, stored->object),
        .file = definitions_string(all, stored->file),
        .line = stored->line,
        .variant = definitions_string(all, stored->variant),
        .shared_with = definitions_string(all, stored->shared_with),
        .package = definitions_string(all, stored->package),
    };
}

struct trace_location trace_reader_location(const struct trace_reader *reader, uint32_t id)
{
    const struct stored_location *stored = &reader->definitions.locations.items[id - 1];

    return (struct trace_location){stored->function,
                                   stored->inlined_into,
                                   definitions_string(&reader->definitions, stored->file),
                                   stored->line,
                                   definitions_string(&reader->definitions, stored->build_id),
                                   stored->address};
}

struct trace_node trace_reader_node(const struct trace_reader *reader, uint32_t id)
{
    const struct stored_node *stored = &reader->definitions.nodes.items[id - 1];

    return (struct trace_node){stored->parent, stored->location};
}

struct trace_thread trace_reader_thread(const struct trace_reader *reader, uint32_t id)
{
    const struct definitions *all = &reader->definitions;
    const struct stored_thread *stored = &all->threads.items[id - 1];

    return (struct trace_thread){stored->pid,
                                 stored->tid,
                                 definitions_string(all, stored->process_name),
                                 definitions_string(all, stored->name),
                                 definitions_string(all, stored->command_line),
                                 definitions_string(all, stored->task)};
}
