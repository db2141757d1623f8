#include "lib/trace/writer.h"

#include <inttypes.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lib/trace/frame_writer.h"

enum {
    FLUSH_SIZE = TRACE_MAX_FRAME_SIZE / 8,
    RESET_DEFINITIONS = TRACE_MAX_DEFINITIONS / 8,
    RESET_STRING_BYTES = TRACE_MAX_STRING_BYTES / 8,
};

struct trace_writer {
    struct frame_writer frames;
    bool header_is_pending;
    bool is_level[TRACE_MAX_METRICS + 1];
    struct frame_record frame; /* the one being gathered */

    struct intern_table defined[RECORD_KIND_LIMIT];
    byte_vector new_strings;
    struct column_writer rows[RECORD_KIND_LIMIT];
    size_t row_bytes;
};

static void append_string(byte_vector *payload, const char *text)
{
    if (text)
        vector_append(payload, text, strnlen(text, TRACE_MAX_STRING_SIZE));
    vector_push(payload, 0);
}

static void append_metric(byte_vector *content, const struct trace_metric *metric)
{
    byte_vector payload = {0};

    append_string(&payload, metric->name);
    bytes_add_varint(&payload, metric->unit);
    bytes_add_varint(&payload, metric->kind);
    bytes_add_varint(&payload, metric->period);
    append_record(content, RECORD_METRIC, &payload);
    vector_deinit(&payload);
}

static void append_header(byte_vector *content, const struct trace_header *header)
{
    const uint64_t numbers[] = {header->start,     header->recording_id, header->part,
                                header->frequency, header->max_stack,    header->features};
    const char *strings[] = {header->target, header->host, header->kernel, header->writer};
    byte_vector payload = {0};

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        bytes_add_varint(&payload, numbers[i]);
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        append_string(&payload, strings[i]);
    vector_append(content, TRACE_MAGIC, sizeof(TRACE_MAGIC));
    bytes_add_varint(content, TRACE_VERSION);
    append_record(content, RECORD_HEADER, &payload);
    for (size_t i = 0; i < header->metric_count; i++)
        append_metric(content, &header->metrics[i]);
    vector_deinit(&payload);
}

struct trace_writer *trace_writer_create(int fd, const char *name,
                                         const struct trace_header *header)
{
    struct trace_writer *writer = allocate(1, sizeof(*writer));

    frame_writer_init(&writer->frames, fd, name);
    append_header(&writer->frames.content, header);
    for (size_t i = 0; i < header->metric_count; i++)
        writer->is_level[i + 1] = header->metrics[i].kind == TRACE_LEVEL;
    writer->header_is_pending = true;
    writer->frame.flags = FRAME_RESETS;
    return writer;
}

void trace_writer_destroy(struct trace_writer *writer)
{
    if (!writer)
        return;
    for (size_t kind = 0; kind < RECORD_KIND_LIMIT; kind++) {
        intern_deinit(&writer->defined[kind]);
        column_writer_deinit(&writer->rows[kind]);
    }
    vector_deinit(&writer->new_strings);
    frame_writer_deinit(&writer->frames);
    free(writer);
}

static uint32_t define_string(struct trace_writer *writer, const char *text)
{
    size_t length = text ? strlen(text) : 0;
    AUTO_FREE char *shortened = NULL;
    bool added;

    if (!length)
        return 0;
    if (length > TRACE_MAX_STRING_SIZE) {
        /* The hash keeps two overlong names apart. */
        text = shortened = format_string("%.*s...%016" PRIx64, TRACE_MAX_STRING_SIZE - 32, text,
                                         (uint64_t)XXH3_64bits(text, length));
        length = strlen(text);
    }

    uint32_t index = intern(&writer->defined[RECORD_STRINGS], text, length, &added);
    if (added)
        vector_append(&writer->new_strings, text, length + 1);
    return index + 1;
}

static void add_row(struct trace_writer *writer, enum record_kind kind, const void *row)
{
    writer->row_bytes += column_writer_add(&writer->rows[kind], kind, row);
}

static uint32_t define(struct trace_writer *writer, enum record_kind kind, const void *row,
                       size_t size)
{
    bool added;
    uint32_t index = intern(&writer->defined[kind], row, size, &added);

    if (added)
        add_row(writer, kind, row);
    return index + 1;
}

uint32_t trace_define_function(struct trace_writer *writer, const struct trace_function *function)
{
    struct function_row row = {.kind = function->kind, .line = function->line};

    row.name = define_string(writer, function->name);
    row.module = define_string(writer, function->module);
    row.object = define_string(writer, function->object);
    row.file = define_string(writer, function->file);
    row.variant = define_string(writer, function->variant);
    row.shared_with = define_string(writer, function->shared_with);
    row.package = define_string(writer, function->package);
    return define(writer, RECORD_FUNCTIONS, &row, sizeof(row));
}

uint32_t trace_define_location(struct trace_writer *writer, const struct trace_location *location)
{
    struct location_row row = {location->function, location->inlined_into,
                               define_string(writer, location->file), .line = location->line};

    row.build_id = define_string(writer, location->build_id);
    row.address = location->address;
    return define(writer, RECORD_LOCATIONS, &row, sizeof(row));
}

uint32_t trace_define_node(struct trace_writer *writer, struct trace_node node)
{
    bool added;
    uint32_t index = intern(&writer->defined[RECORD_NODES], &node, sizeof(node), &added);

    if (added)
        add_row(writer, RECORD_NODES, &(struct node_row){node.parent, node.location});
    return index + 1;
}

uint32_t trace_define_thread(struct trace_writer *writer, const struct trace_thread *thread)
{
    struct thread_row row = {.pid = thread->pid, .tid = thread->tid};

    row.process_name = define_string(writer, thread->process_name);
    row.name = define_string(writer, thread->name);
    row.command_line = define_string(writer, thread->command_line);
    row.task = define_string(writer, thread->task);
    return define(writer, RECORD_THREADS, &row, sizeof(row));
}

void trace_write_sample(struct trace_writer *writer, const struct trace_sample *sample)
{
    const struct trace_wait *wait = &sample->wait;

    writer->frame.samples++;
    add_row(writer, RECORD_SAMPLES,
            &(struct sample_row){sample->time / TRACE_TIME_UNIT, sample->thread, sample->node,
                                 sample->weight, sample->state, wait->reason, wait->goes_on,
                                 define_string(writer, wait->lock),
                                 wait->length == sample->weight ? 0 : wait->length, wait->count,
                                 wait->waker_scale, wait->waker_thread, wait->waker_node});
}

/* Rounds down, also before the start, so that all rows of one held sample agree on its `since`. */
static int64_t whole_time_units(int64_t time)
{
    return time / TRACE_TIME_UNIT - (time % TRACE_TIME_UNIT < 0);
}

void trace_write_amount(struct trace_writer *writer, const struct trace_amount *amount)
{
    uint64_t time = amount->time / TRACE_TIME_UNIT;
    int64_t age = (int64_t)time - whole_time_units(amount->since);
    bool is_level = writer->is_level[amount->metric];

    add_row(writer, RECORD_AMOUNTS,
            &(struct amount_row){time, amount->metric, amount->thread, amount->node, amount->amount,
                                 amount->size, is_level && age > 0 ? age : 0, amount->released});
}

void trace_write_loss(struct trace_writer *writer, const struct trace_loss *loss)
{
    add_row(writer, loss->metric ? RECORD_METRIC_LOSSES : RECORD_LOSSES,
            &(struct loss_row){loss->time, loss->cause, loss->count, loss->metric});
}

void trace_write_calls(struct trace_writer *writer, const struct trace_calls *calls)
{
    add_row(writer, RECORD_CALLS,
            &(struct calls_row){calls->since, calls->time, calls->pid, calls->function,
                                calls->caller, calls->count});
}

void trace_write_coverage(struct trace_writer *writer, const struct trace_coverage *coverage)
{
    add_row(writer, RECORD_COVERAGE,
            &(struct coverage_row){coverage->function, coverage->counted, coverage->inlined,
                                   define_string(writer, coverage->reason)});
}

void trace_write_table(struct trace_writer *writer, const struct trace_table *table)
{
    uint32_t name = define_string(writer, table->name);

    for (size_t i = 0; i < table->step_count; i++) {
        const struct trace_table_step *step = &table->steps[i];
        bool is_last = i + 1 == table->step_count;
        const struct intern_statistics *figures = &step->statistics;
        uint64_t flags = (table->internal ? TABLE_INTERNAL : 0) |
                         (table->hashed ? TABLE_HASHED : 0) |
                         (step->by_address ? TABLE_STEP_BY_ADDRESS : 0) |
                         (step->is_doubtful ? TABLE_STEP_IS_DOUBTFUL : 0) |
                         (table->result_is_doubtful ? TABLE_RESULT_IS_DOUBTFUL : 0) |
                         (is_last ? TABLE_STEP_IS_LAST : 0);

        add_row(writer, RECORD_TABLES,
                &(struct table_row){
                    table->time, name, flags, table->capacity, table->unplaced,
                    define_string(writer, step->name), figures->lookups, figures->insertions,
                    figures->allocations, figures->duplicate_compares, figures->new_compares,
                    figures->resizes, figures->resize_old_entries, figures->resize_new_entries,
                    define_string(writer, step->kind ?: ""),
                    define_string(writer, table->result_kind ?: ""),
                    is_last ? table->memo : (struct trace_memo){0}});
    }
}

void trace_write_note(struct trace_writer *writer, const struct trace_note *note)
{
    add_row(writer, RECORD_NOTES, &(struct note_row){define_string(writer, note->text)});
}

bool trace_writer_wants_flush(const struct trace_writer *writer)
{
    return writer->new_strings.count + writer->row_bytes >= FLUSH_SIZE;
}

bool trace_writer_wants_reset(const struct trace_writer *writer)
{
    for (size_t kind = RECORD_STRINGS; kind <= RECORD_THREADS; kind++) {
        if (intern_count(&writer->defined[kind]) >= RESET_DEFINITIONS)
            return true;
    }
    return writer->defined[RECORD_STRINGS].bytes.count >= RESET_STRING_BYTES;
}

bool trace_writer_flush(struct trace_writer *writer, uint64_t time, struct error *error)
{
    struct frame_writer *frames = &writer->frames;
    struct frame_record *frame = &writer->frame;

    if (writer->header_is_pending && !frame_writer_flush(frames, error))
        return false;
    writer->header_is_pending = false;

    frame->until = time > frame->since ? time : frame->since;
    append_frame_record(&frames->content, frame);
    if (writer->new_strings.count)
        append_record(&frames->content, RECORD_STRINGS, &writer->new_strings);
    frame_writer_end_block(frames);
    for (size_t kind = 0; kind < RECORD_KIND_LIMIT; kind++) {
        if (writer->rows[kind].rows)
            append_rows(frames, kind, &writer->rows[kind]);
        column_writer_clear(&writer->rows[kind]);
    }
    writer->new_strings.count = writer->row_bytes = 0;
    *frame = (struct frame_record){.sequence = frame->sequence + 1,
                                   .since = frame->until,
                                   .samples_before = frame->samples_before + frame->samples};
    return frame_writer_flush(frames, error);
}

bool trace_writer_reset(struct trace_writer *writer, uint64_t time, struct error *error)
{
    bool flushed = trace_writer_flush(writer, time, error);

    for (size_t kind = 0; kind < RECORD_KIND_LIMIT; kind++)
        intern_clear(&writer->defined[kind]);
    writer->frame.flags |= FRAME_RESETS;
    return flushed;
}

bool trace_writer_finish(struct trace_writer *writer, uint64_t time, struct error *error)
{
    writer->frame.flags |= FRAME_IS_LAST;
    return trace_writer_flush(writer, time, error);
}

uint64_t trace_writer_size(const struct trace_writer *writer)
{
    return writer->frames.file_size;
}

struct intern_statistics trace_writer_node_statistics(const struct trace_writer *writer)
{
    return writer->defined[RECORD_NODES].statistics;
}
