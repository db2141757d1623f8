/*
 * Fuzzes the trace reader. An input that starts like a trace is read as it is. Any other is cut at
 * each 0xff 0xfe and compressed into frames, so that mutations get past the checksums.
 */
#include <zstd.h>

#include "lib/trace/columns.h"
#include "lib/trace/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static volatile size_t sink;

static void touch_function(const struct trace_reader *reader, uint32_t id)
{
    struct trace_function function = trace_reader_function(reader, id);

    sink = strlen(function.name) + strlen(function.module) + strlen(function.object) +
           strlen(function.file);
}

static void touch_sample(const struct trace_reader *reader, uint32_t thread_id, uint32_t node_id)
{
    struct trace_thread thread = trace_reader_thread(reader, thread_id);

    sink = strlen(thread.name) + strlen(thread.process_name) + strlen(thread.command_line);
    for (struct trace_node node = {.parent = node_id}; node.parent;) {
        node = trace_reader_node(reader, node.parent);
        for (struct trace_location place = {.inlined_into = node.location}; place.inlined_into;) {
            place = trace_reader_location(reader, place.inlined_into);
            sink = strlen(place.file);
            touch_function(reader, place.function);
        }
    }
}

static void touch_event(const struct trace_reader *reader, const struct trace_event *event)
{
    if (event->kind == TRACE_EVENT_SAMPLE) {
        touch_sample(reader, event->sample.thread, event->sample.node);
    } else if (event->kind == TRACE_EVENT_AMOUNT) {
        touch_sample(reader, event->amount.thread, event->amount.node);
        sink = strlen(trace_reader_header(reader)->metrics[event->amount.metric - 1].name);
    } else if (event->kind == TRACE_EVENT_CALLS) {
        touch_function(reader, event->calls.function);
        touch_function(reader, event->calls.caller ? event->calls.caller : event->calls.function);
    } else if (event->kind == TRACE_EVENT_COVERAGE) {
        touch_function(reader, event->coverage.function);
        sink = strlen(event->coverage.reason);
    } else if (event->kind == TRACE_EVENT_NOTE) {
        sink = strlen(event->note.text);
    } else if (event->kind == TRACE_EVENT_TABLE) {
        for (size_t i = 0; i < event->table.step_count; i++)
            sink = strlen(event->table.name) + strlen(event->table.steps[i].name);
    }
}

static void compress_pieces(const uint8_t *bytes, size_t size, byte_vector *file)
{
    for (size_t start = 0; start < size;) {
        const uint8_t *cut = memmem(bytes + start, size - start, "\xff\xfe", 2);
        size_t length = (cut ? (size_t)(cut - bytes) : size) - start;
        size_t room = ZSTD_compressBound(length);

        vector_reserve(file, file->count + room);
        file->count += ZSTD_compress(file->items + file->count, room, bytes + start, length, 1);
        start += length + 2;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    byte_vector content = {0};
    struct trace_event event;
    struct error error;

    if (!size)
        return 0;
    if (trace_may_start_with(bytes[0]))
        vector_append(&content, bytes, size);
    else
        compress_pieces(bytes, size, &content);

    FILE *file = fmemopen(content.items, content.count, "r");
    struct trace_reader *reader = trace_reader_open(file, "input", &error);
    while (reader && trace_reader_next(reader, &event, &error) && event.kind != TRACE_EVENT_END)
        touch_event(reader, &event);
    trace_reader_close(reader);
    fclose(file);
    vector_deinit(&content);
    return 0;
}
