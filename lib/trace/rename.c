/*
 * A name may be needed before the definitions that keep their ids have all been made. So the frames
 * between two resets are gathered, and their definitions move to new frames in front of them.
 */
#include "lib/trace/rename.h"

#include "lib/trace/frame_reader.h"
#include "lib/trace/frame_writer.h"
#include "lib/trace/renamed.h"

enum {
    FULL_FRAME = 1 << 20, /* bytes of definitions */
    MAX_GATHERED = 1 << 30,
};

struct gathered_frame {
    struct frame_record record;
    byte_vector rest; /* its records that stay as they are */
};

struct copy {
    struct frame_reader input;
    struct frame_writer output;
    struct trace_namer *namer;
    struct error *error;

    struct definitions definitions;
    VECTOR(struct gathered_frame) frames;
    size_t gathered_size;
    uint64_t inserted; /* frames so far, by which sequence numbers have moved */
    bool resets;       /* the next frame that is written does */
};

static bool refuse(struct copy *copy, const char *problem)
{
    return fail(copy->error, "cannot name the code of %s: %s", copy->input.name, problem);
}

static void begin_frame(struct copy *copy, struct frame_record record)
{
    record.sequence += copy->inserted;
    record.flags = (record.flags & ~(uint64_t)FRAME_RESETS) | (copy->resets ? FRAME_RESETS : 0);
    copy->resets = false;
    append_frame_record(&copy->output.content, &record);
}

/* It takes no time, and comes just before the gathered frames. */
static void begin_inserted_frame(struct copy *copy)
{
    const struct frame_record *first = &copy->frames.items[0].record;

    begin_frame(copy, (struct frame_record){first->sequence, 0, first->since, first->since,
                                            .samples_before = first->samples_before});
    copy->inserted++;
}

static bool write_strings(struct copy *copy)
{
    const byte_vector *text = &copy->definitions.text;

    for (size_t start = 0, end = 0; start < text->count; start = end) {
        while (end < text->count && end - start < FULL_FRAME)
            end += strlen((const char *)text->items + end) + 1;
        begin_inserted_frame(copy);
        append_record(&copy->output.content, RECORD_STRINGS,
                      &(byte_vector){text->items + start, .count = end - start});
        if (!frame_writer_flush(&copy->output, copy->error))
            return false;
    }
    return true;
}

static size_t add_row(struct column_writer *rows, enum record_kind kind,
                      const struct definitions *all, size_t index)
{
    if (kind == RECORD_FUNCTIONS) {
        struct stored_function row = all->functions.items[index];

        return column_writer_add(rows, kind,
                                 &(struct function_row){row.kind, row.name, row.module, row.object,
                                                        row.file, row.line, row.variant,
                                                        row.shared_with, row.package});
    }
    if (kind == RECORD_LOCATIONS) {
        struct stored_location row = all->locations.items[index];

        return column_writer_add(rows, kind,
                                 &(struct location_row){row.function, row.inlined_into, row.file,
                                                        row.line, row.build_id, row.address});
    }

    struct stored_node row = all->nodes.items[index];
    return column_writer_add(rows, kind, &(struct node_row){row.parent, row.location});
}

static bool write_rows(struct copy *copy, enum record_kind kind, size_t count)
{
    CLEANUP(column_writer_deinit) struct column_writer rows = {0};

    for (size_t next = 0; next < count; column_writer_clear(&rows)) {
        for (size_t size = 0; next < count && size < FULL_FRAME; next++)
            size += add_row(&rows, kind, &copy->definitions, next);
        begin_inserted_frame(copy);
        append_rows(&copy->output, kind, &rows);
        if (!frame_writer_flush(&copy->output, copy->error))
            return false;
    }
    return true;
}

static void forget_gathered(struct copy *copy)
{
    vector_each (frame, &copy->frames)
        bytes_deinit(&frame->rest);
    vector_deinit(&copy->frames);
    definitions_deinit(&copy->definitions);
    copy->gathered_size = 0;
}

static bool write_gathered(struct copy *copy)
{
    const struct definitions *all = &copy->definitions;
    const char *problem = definitions_rename(&copy->definitions, copy->namer);

    if (problem)
        return refuse(copy, problem);
    copy->resets = true;

    bool written = write_strings(copy) &&
                   write_rows(copy, RECORD_FUNCTIONS, all->functions.count) &&
                   write_rows(copy, RECORD_LOCATIONS, all->locations.count) &&
                   write_rows(copy, RECORD_NODES, all->nodes.count);
    for (size_t i = 0; written && i < copy->frames.count; i++) {
        const struct gathered_frame *frame = &copy->frames.items[i];

        begin_frame(copy, frame->record);
        bytes_add(&copy->output.content, frame->rest.items, frame->rest.count);
        written = frame_writer_flush(&copy->output, copy->error);
    }
    forget_gathered(copy);
    return written;
}

static bool has_unknown_columns(enum record_kind kind, struct cursor payload)
{
    cursor_varint(&payload);
    for (size_t i = 0; i < column_count(kind); i++)
        cursor_take(&payload, cursor_varint(&payload));
    return kind != RECORD_STRINGS && payload.left;
}

static bool gather(struct copy *copy, struct frame_record record, struct cursor records)
{
    struct gathered_frame frame = {.record = record};
    const char *problem = NULL;

    while (records.left && !problem) {
        const uint8_t *start = records.next;
        uint64_t kind;
        struct cursor payload = take_record(&records, &kind);

        if (payload.failed)
            problem = "a record is malformed";
        else if (kind < RECORD_STRINGS || kind > RECORD_NODES)
            bytes_add(&frame.rest, start, records.next - start);
        else if (has_unknown_columns(kind, payload))
            problem = "it is from a later release; upgrade kiri-symbolize";
        else
            problem = definitions_add(&copy->definitions, kind, payload);
    }
    vector_push(&copy->frames, frame);
    copy->gathered_size += sizeof(frame) + frame.rest.count;
    if (copy->gathered_size > MAX_GATHERED)
        problem = "it holds more than 1 GiB between two resets";
    return !problem || refuse(copy, problem);
}

/* Takes the frames that a reader would. */
static bool copy_frames(struct copy *copy)
{
    struct frame_reader *input = &copy->input;
    uint64_t next_sequence = 0;

    for (enum frame_status status;
         (status = frame_reader_next(input, copy->error)) != FRAME_NONE_LEFT;) {
        struct cursor records = bytes_cursor(&input->content);
        struct frame_record record;

        if (status == FRAME_FAILED)
            return false;
        if (status != FRAME_INTACT || !parse_frame_record(&records, &record) ||
            record.sequence < next_sequence ||
            (record.sequence > next_sequence && !(record.flags & FRAME_RESETS)))
            continue;
        next_sequence = record.sequence + 1;
        if (((record.flags & FRAME_RESETS) && !write_gathered(copy)) ||
            !gather(copy, record, records))
            return false;
    }
    return write_gathered(copy);
}

static bool copy_header(struct copy *copy)
{
    if (frame_reader_next(&copy->input, copy->error) != FRAME_INTACT)
        return refuse(copy, "its header is damaged");
    bytes_add(&copy->output.content, copy->input.content.items, copy->input.content.count);
    return frame_writer_flush(&copy->output, copy->error);
}

bool trace_rename(FILE *input, const char *input_name, int output_fd, const char *output_name,
                  struct trace_namer *namer, struct error *error)
{
    struct copy copy = {.namer = namer, .error = error};

    frame_reader_init(&copy.input, trace_source_of_file(input), input_name);
    frame_writer_init(&copy.output, output_fd, output_name);

    bool copied = copy_header(&copy) && copy_frames(&copy);
    forget_gathered(&copy);
    frame_reader_deinit(&copy.input);
    frame_writer_deinit(&copy.output);
    return copied;
}
