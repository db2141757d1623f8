/*
 * trace_tool OUTPUT < EVENTS writes a trace that no program ever ran for. Each line of the input is
 * one call of the trace writer, as a JSON array; tests/support/traces.py writes them. Strings are
 * in hexadecimal, so that they may hold any bytes. Definitions are numbered from 1 by kind.
 */
#include <fcntl.h>
#include <jansson.h>

#include "lib/base/vector.h"
#include "lib/trace/writer.h"

typedef VECTOR(uint32_t) id_list;

struct tool {
    int fd;
    const char *name;
    struct trace_writer *writer;
    json_t *event;
    VECTOR(char *) strings;
    id_list functions, locations, nodes, threads;
    uint64_t now;
};

static uint64_t number(const struct tool *tool, size_t index)
{
    return json_integer_value(json_array_get(tool->event, index));
}

static uint32_t id(const struct tool *tool, const id_list *ids, size_t index)
{
    uint64_t defined = number(tool, index);

    return defined && defined <= ids->count ? ids->items[defined - 1] : 0;
}

static const char *text(struct tool *tool, size_t index)
{
    const char *digits = json_string_value(json_array_get(tool->event, index));
    size_t length = strlen(digits) / 2;
    char *bytes = allocate(length + 1, 1);

    for (size_t i = 0; i < length; i++)
        bytes[i] = (char)strtol((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
    vector_push(&tool->strings, bytes);
    return bytes;
}

static void write_table(struct tool *tool)
{
    struct trace_table_step steps[16];
    struct trace_table table = {number(tool, 1), text(tool, 2),   number(tool, 3), number(tool, 4),
                                number(tool, 5), number(tool, 6), .steps = steps};

    for (size_t at = 7; at < json_array_size(tool->event); at += 10)
        steps[table.step_count++] = (struct trace_table_step){
            text(tool, at),
            number(tool, at + 1),
            false,
            {number(tool, at + 2), number(tool, at + 3), number(tool, at + 4), number(tool, at + 5),
             number(tool, at + 6), number(tool, at + 7), number(tool, at + 8),
             number(tool, at + 9)},
            .kind = ""};
    trace_write_table(tool->writer, &table);
}

static bool flush_if_full(struct tool *tool, struct error *error)
{
    return !trace_writer_wants_flush(tool->writer) ||
           trace_writer_flush(tool->writer, tool->now, error);
}

static bool write_samples(struct tool *tool, struct error *error)
{
    struct trace_sample sample = {number(tool, 1), number(tool, 2), id(tool, &tool->threads, 3),
                                  id(tool, &tool->nodes, 4), .state = number(tool, 5)};

    if (json_array_size(tool->event) > 7)
        sample.wait = (struct trace_wait){number(tool, 7),
                                          number(tool, 8),
                                          text(tool, 9),
                                          number(tool, 10),
                                          number(tool, 11),
                                          number(tool, 12),
                                          id(tool, &tool->threads, 13),
                                          id(tool, &tool->nodes, 14)};
    for (uint64_t left = number(tool, 6); left; left--, sample.time += sample.weight) {
        trace_write_sample(tool->writer, &sample);
        tool->now = sample.time > tool->now ? sample.time : tool->now;
        if (!flush_if_full(tool, error))
            return false;
    }
    return true;
}

static bool write_amounts(struct tool *tool, struct error *error)
{
    struct trace_amount amount = {.time = number(tool, 1),
                                  .metric = number(tool, 2),
                                  .thread = id(tool, &tool->threads, 3),
                                  .node = id(tool, &tool->nodes, 4),
                                  .amount = number(tool, 5),
                                  .size = number(tool, 6),
                                  .since = (int64_t)number(tool, 7),
                                  .released = number(tool, 8)};

    for (uint64_t left = number(tool, 9); left; left--) {
        trace_write_amount(tool->writer, &amount);
        if (!flush_if_full(tool, error))
            return false;
    }
    return true;
}

static void write_header(struct tool *tool)
{
    struct trace_metric metrics[TRACE_MAX_METRICS];
    struct trace_header header = {number(tool, 1), number(tool, 2),   number(tool, 3),
                                  number(tool, 4), number(tool, 5),   number(tool, 6),
                                  text(tool, 7),   text(tool, 8),     "",
                                  "trace_tool",    .metrics = metrics};
    for (size_t at = 9; at < json_array_size(tool->event); at += 4)
        metrics[header.metric_count++] = (struct trace_metric){
            text(tool, at), number(tool, at + 1), number(tool, at + 2), number(tool, at + 3)};
    tool->writer = trace_writer_create(tool->fd, tool->name, &header);
}

static void define(struct tool *tool, const char *kind)
{
    struct trace_writer *writer = tool->writer;

    if (strcmp(kind, "function") == 0) {
        struct trace_function function = {number(tool, 1), text(tool, 2), text(tool, 3),
                                          text(tool, 4),   text(tool, 5), number(tool, 6),
                                          text(tool, 7),   text(tool, 8), text(tool, 9)};
        vector_push(&tool->functions, trace_define_function(writer, &function));
    } else if (strcmp(kind, "location") == 0) {
        struct trace_location location = {id(tool, &tool->functions, 1),
                                          id(tool, &tool->locations, 2), text(tool, 3),
                                          .line = number(tool, 4)};
        vector_push(&tool->locations, trace_define_location(writer, &location));
    } else if (strcmp(kind, "node") == 0) {
        struct trace_node node = {id(tool, &tool->nodes, 1), id(tool, &tool->locations, 2)};
        vector_push(&tool->nodes, trace_define_node(writer, node));
    } else {
        struct trace_thread thread = {
            number(tool, 1), number(tool, 2), text(tool, 3), text(tool, 4), NULL, ""};
        vector_push(&tool->threads, trace_define_thread(writer, &thread));
    }
}

static bool apply(struct tool *tool, struct error *error)
{
    const char *kind = json_string_value(json_array_get(tool->event, 0));
    struct trace_writer *writer = tool->writer;

    if (strcmp(kind, "header") == 0) {
        write_header(tool);
        return true;
    }
    if (strcmp(kind, "samples") == 0)
        return write_samples(tool, error);
    if (strcmp(kind, "amounts") == 0)
        return write_amounts(tool, error);
    if (strcmp(kind, "flush") == 0)
        return trace_writer_flush(writer, number(tool, 1), error);
    if (strcmp(kind, "finish") == 0)
        return trace_writer_finish(writer, number(tool, 1), error);
    if (strcmp(kind, "reset") == 0) {
        tool->functions.count = tool->locations.count = tool->nodes.count = tool->threads.count = 0;
        return trace_writer_reset(writer, number(tool, 1), error);
    }

    if (strcmp(kind, "loss") == 0)
        trace_write_loss(writer, &(struct trace_loss){number(tool, 1), number(tool, 2),
                                                      number(tool, 3), number(tool, 4)});
    else if (strcmp(kind, "calls") == 0)
        trace_write_calls(writer,
                          &(struct trace_calls){number(tool, 1), number(tool, 2), number(tool, 3),
                                                id(tool, &tool->functions, 4),
                                                id(tool, &tool->functions, 5), number(tool, 6)});
    else if (strcmp(kind, "coverage") == 0)
        trace_write_coverage(writer, &(struct trace_coverage){id(tool, &tool->functions, 1),
                                                              number(tool, 2), number(tool, 3),
                                                              text(tool, 4)});
    else if (strcmp(kind, "note") == 0)
        trace_write_note(writer, &(struct trace_note){text(tool, 1)});
    else if (strcmp(kind, "table") == 0)
        write_table(tool);
    else
        define(tool, kind);
    return flush_if_full(tool, error);
}

int main(int argc, char **argv)
{
    AUTO_CLOSE int fd = argc == 2 ? open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0644) : -1;
    struct tool tool = {.fd = fd, .name = argv[argc - 1]};
    struct error error = {.message = "usage: trace_tool OUTPUT < EVENTS"};
    bool written = fd >= 0;

    while (written && (tool.event = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL))) {
        written = apply(&tool, &error);
        json_decref(tool.event);
    }
    if (tool.writer)
        trace_writer_destroy(tool.writer);
    vector_each (string, &tool.strings)
        free(*string);
    vector_deinit(&tool.strings);
    vector_deinit(&tool.functions);
    vector_deinit(&tool.locations);
    vector_deinit(&tool.nodes);
    vector_deinit(&tool.threads);
    if (!written)
        print_notice("%s", error.message);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
