#include "analyzer/input/perf_script.h"

#include <ctype.h>
#include <sys/param.h>

#include "analyzer/input/imported.h"
#include "analyzer/input/perf_line.h"
#include "analyzer/input/text_lines.h"

#define JAVA_INLINE_MARK "->"

enum {
    LISTED_EVENTS = 8
};

static const uint64_t FIRST_KERNEL_ADDRESS = UINT64_C(0xffff000000000000);

/* Strings are the reader's. */
struct pending_frame {
    uint64_t address;
    uint32_t symbol, object, file, line;
    bool inlined;
};

struct perf_reader {
    struct tally *tally;
    const char *name;
    struct text_lines lines;
    struct intern_table strings;

    char *event; /* the chosen one; NULL until its first sample */
    bool has_periods;
    struct intern_table other_events;
    struct intern_table places, pids;
    VECTOR(uint32_t) functions;     /* by place: a symbol and an object */
    VECTOR(uint32_t) process_names; /* by pid */

    /* The sample that is being read. */
    enum {
        BETWEEN_SAMPLES,
        IN_SAMPLE,
        IN_OTHER_SAMPLE,
    } state;
    uint32_t pid, tid, command;
    uint64_t period;
    VECTOR(struct pending_frame) frames;
    bool frame_is_in_heading;

    uint64_t other_samples, lost, strange_lines, first_strange_line;
};

static uint32_t keep(struct perf_reader *reader, const char *text)
{
    return intern_string(&reader->strings, text, NULL);
}

static const char *kept(const struct perf_reader *reader, uint32_t id)
{
    return intern_key(&reader->strings, id, NULL);
}

static bool is_clock(const char *event)
{
    return starts_with(event, "cpu-clock") || starts_with(event, "task-clock");
}

/* Without periods, as older versions print it, all that is known is the number of samples. */
static struct metric metric_of(const struct perf_heading *heading)
{
    const char *event = heading->event;

    if (heading->period && is_clock(event))
        return (struct metric){TIME_METRIC, .unit = UNIT_NANOSECONDS};
    if (heading->period)
        return (struct metric){*event ? event : "events", .unit = UNIT_EVENTS};

    bool is_time = !*event || is_clock(event) || strstr(event, "cycles") == event;
    return (struct metric){is_time ? TIME_METRIC : event, .unit = UNIT_SAMPLES};
}

static bool choose_event(struct perf_reader *reader, const struct perf_heading *heading,
                         struct error *error)
{
    static const char remedy[] = "add -F +pid,+tid to perf script";
    struct imported_format format = {"this output of perf script has",
                                     heading->tid || heading->has_time ? NULL : remedy,
                                     heading->has_pid ? NULL : remedy};

    reader->event = copy_string(heading->event);
    reader->has_periods = heading->period;
    return imported_allows(reader->tally, format, error) &&
           imported_begin(reader->tally, reader->name, metric_of(heading), heading->period ?: 1,
                          error);
}

static uint32_t function_at(struct perf_reader *reader, uint32_t symbol, uint32_t object)
{
    bool added;
    uint32_t id = intern(&reader->places, (uint32_t[]){symbol, object}, 2 * sizeof(symbol), &added);

    if (added)
        vector_push(&reader->functions, imported_function(reader->tally, kept(reader, symbol),
                                                          kept(reader, object), "", 0));
    return reader->functions.items[id];
}

static uint32_t build_stack(struct perf_reader *reader)
{
    struct tally *tally = reader->tally;
    struct pending_frame *frames = reader->frames.items;
    uint32_t stack = 0;

    for (size_t i = reader->frames.count; i-- > 0;) {
        /* perf also calls a function inlined when DWARF has another name for it than its symbol. */
        bool inlined = frames[i].inlined && stack && frames[i + 1].address == frames[i].address;
        struct frame frame = {stack, .inlined = inlined};

        if (inlined)
            frames[i].object = frames[i + 1].object;
        frame.function = function_at(reader, frames[i].symbol, frames[i].object);
        tally->functions.items[frame.function].coverage.inlined |= inlined;
        if (tally->selection->by_line) {
            frame.file = tally_string(tally, kept(reader, frames[i].file));
            frame.line = frames[i].line;
        }
        stack = frame_intern(&tally->frames, frame);
    }
    return stack;
}

/* perf prints only the thread's name. That of the first thread is the process's. */
static uint32_t process_name(struct perf_reader *reader)
{
    bool added;
    uint32_t id = intern(&reader->pids, &reader->pid, sizeof(reader->pid), &added);

    vector_resize(&reader->process_names, intern_count(&reader->pids));
    if (added || !reader->pid || reader->pid == reader->tid)
        reader->process_names.items[id] = reader->command;
    return reader->process_names.items[id];
}

static bool end_sample(struct perf_reader *reader, struct error *error)
{
    struct tally *tally = reader->tally;
    bool was_in_sample = reader->state == IN_SAMPLE;

    reader->state = BETWEEN_SAMPLES;
    if (!was_in_sample)
        return true;

    uint64_t amount = reader->has_periods ? reader->period : 1;
    bool counts_events = tally->metric.unit == UNIT_EVENTS;
    struct weight weight = {amount, 0, 1,
                            .variance = (double)amount * (double)(amount - counts_events)};
    struct trace_thread thread = {
        reader->pid, reader->tid, kept(reader, process_name(reader)), kept(reader, reader->command),
        "",          ""};
    struct tally_input *input = tally_last_input(tally);

    tally->uneven |= counts_events || amount != input->period;
    input->period = MIN(input->period, amount);
    return imported_sample(tally, &thread, build_stack(reader), &weight, error);
}

static void add_frame(struct perf_reader *reader, const struct perf_frame *frame)
{
    struct pending_frame pending = {frame->address, .inlined = frame->inlined};
    bool in_kernel = frame->address >= FIRST_KERNEL_ADDRESS && (*frame->symbol || *frame->object);
    size_t place = reader->frames.count;

    pending.object = keep(reader, in_kernel ? "kernel" : frame->object);
    pending.symbol = keep(reader, frame->symbol);
    if (frame->symbol[0] != 'L' || !strstr(frame->symbol, ";::")) {
        vector_push(&reader->frames, pending);
        return;
    }

    /* A map of Java's may name the method and then those inlined into it. */
    AUTO_FREE char *names = copy_string(frame->symbol);
    for (char *name = names, *mark; name; name = mark ? mark + strlen(JAVA_INLINE_MARK) : NULL) {
        if ((mark = strstr(name, JAVA_INLINE_MARK)))
            *mark = '\0';
        pending.symbol = keep(reader, name);
        vector_push(&reader->frames, pending);
        pending.inlined = true;
    }
    for (size_t last = reader->frames.count - 1; place < last; place++, last--) {
        pending = reader->frames.items[place];
        reader->frames.items[place] = reader->frames.items[last];
        reader->frames.items[last] = pending;
    }
}

static void pass_over(struct perf_reader *reader, const struct perf_heading *heading)
{
    const char *lost = strstr(heading->rest, "lost ");

    reader->state = IN_OTHER_SAMPLE;
    if (!starts_with(heading->event, "PERF_RECORD_")) {
        reader->other_samples++;
        if (intern_count(&reader->other_events) < LISTED_EVENTS)
            intern_string(&reader->other_events, heading->event, NULL);
    } else if (lost && strcmp(heading->event, "PERF_RECORD_LOST") == 0) {
        reader->lost += strtoull(lost + strlen("lost "), NULL, 10);
    }
}

static bool begin_sample(struct perf_reader *reader, const struct perf_heading *heading,
                         struct error *error)
{
    const char *wanted = reader->event ?: reader->tally->selection->metric;
    struct perf_frame frame;

    if (starts_with(heading->event, "PERF_RECORD_") ||
        (wanted && strcasecmp(wanted, heading->event) != 0)) {
        pass_over(reader, heading);
        return true;
    }
    if (!reader->event && !choose_event(reader, heading, error))
        return false;
    if (reader->has_periods != (heading->period != 0))
        return fail(error, "only some of its samples have a period; see line %zu",
                    reader->lines.number);
    reader->state = IN_SAMPLE;
    reader->pid = heading->pid;
    reader->tid = heading->tid;
    reader->command = keep(reader, heading->command);
    reader->period = heading->period;
    reader->frames.count = 0;
    reader->frame_is_in_heading = perf_heading_frame(heading, &frame);
    if (reader->frame_is_in_heading)
        add_frame(reader, &frame);
    return true;
}

static bool take_source(struct perf_reader *reader, char *line)
{
    const char *file;
    uint32_t number;
    bool inlined;

    if (!reader->frames.count || !perf_source_parse(line, &file, &number, &inlined))
        return false;

    struct pending_frame *frame = &reader->frames.items[reader->frames.count - 1];
    frame->file = keep(reader, file);
    frame->line = number;
    frame->inlined |= inlined;
    return true;
}

static bool take_line(struct perf_reader *reader, char *line, struct error *error)
{
    struct perf_heading heading;
    struct perf_frame frame;

    if (!line[strspn(line, BLANKS)])
        return end_sample(reader, error);
    if (*line == '#' && !isalnum((unsigned char)line[1]))
        return true;
    if (perf_heading_parse(line, &heading))
        return end_sample(reader, error) && begin_sample(reader, &heading, error);
    if (reader->state == IN_OTHER_SAMPLE)
        return true;
    if (reader->state == IN_SAMPLE && perf_frame_parse(line, &frame)) {
        if (reader->frame_is_in_heading)
            reader->frames.count = reader->frame_is_in_heading = false;
        add_frame(reader, &frame);
    } else if (reader->state != IN_SAMPLE || !take_source(reader, line)) {
        reader->strange_lines++;
        reader->first_strange_line = reader->first_strange_line ?: reader->lines.number;
    }
    if (reader->frames.count > MAX_FRAMES || reader->strings.bytes.count > MAX_NAME_BYTES)
        return fail(error, "line %zu is past the limit on frames or names", reader->lines.number);
    return true;
}

static char *list_other_events(const struct perf_reader *reader)
{
    char *list = copy_string("");

    for (uint32_t id = 0; id < intern_count(&reader->other_events); id++) {
        AUTO_FREE char *earlier = list;

        list = format_string("%s%s%.100s", earlier, id ? ", " : "",
                             (const char *)intern_key(&reader->other_events, id, NULL));
    }
    return list;
}

static bool finish(struct perf_reader *reader, struct error *error)
{
    AUTO_FREE char *others = list_other_events(reader);

    if (!reader->event && reader->other_samples)
        return fail(error, "it has no event '%s', only %s", reader->tally->selection->metric,
                    others);
    if (!reader->event)
        return fail(error, "it is the output of perf script, but has no samples");
    if (reader->other_samples && !reader->tally->selection->metric)
        imported_note(reader->tally,
                      format_string("This is the first event of %s, %s. It also has %s; see "
                                    "--metric.",
                                    reader->name, reader->event, others));
    if (reader->lost)
        imported_note(reader->tally, format_string("perf lost %s records of %s.",
                                                   format_count(reader->lost).text, reader->name));
    if (reader->strange_lines)
        imported_note(reader->tally,
                      format_string("Left out %s line%s of %s that could not be understood, from "
                                    "line %s on.",
                                    format_count(reader->strange_lines).text,
                                    plural(reader->strange_lines), reader->name,
                                    format_count(reader->first_strange_line).text));
    return true;
}

static void reader_deinit(struct perf_reader *reader)
{
    struct intern_table *tables[] = {&reader->strings, &reader->other_events, &reader->places,
                                     &reader->pids};

    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_deinit(tables[i]);
    text_lines_deinit(&reader->lines);
    vector_deinit(&reader->functions);
    vector_deinit(&reader->process_names);
    vector_deinit(&reader->frames);
    free(reader->event);
}

bool read_perf_script(struct tally *tally, FILE *file, const char *name, struct error *error)
{
    CLEANUP(reader_deinit) struct perf_reader reader = {tally, name, .lines.file = file};

    keep(&reader, "");
    do {
        char *line = text_lines_next(&reader.lines, error);

        if (!line || !take_line(&reader, line, error))
            return false;
    } while (!feof(file));
    return end_sample(&reader, error) && finish(&reader, error);
}
