/*
 * pprof's gzipped protocol buffer. Messages written one after another read as one message, so each
 * sample, location and function is written as a profile of its own, and none is kept in memory.
 */
#include <math.h>
#define ZLIB_CONST
#include <zlib.h>

#include "analyzer/report/export/names.h"
#include "analyzer/report/report.h"
#include "pprof.pb-c.h"

enum measure {
    SAMPLES,
    CPU,
    WAITING,
    WALL,
    OBJECTS,
    METRIC, /* any but time */
    CALLS,
    MEASURE_COUNT
};

struct measure_words {
    const char *name, *unit;
};

static const struct measure_words measures[MEASURE_COUNT] = {
    [SAMPLES] = {"samples", "count"},       [CPU] = {"cpu", "nanoseconds"},
    [WAITING] = {"waiting", "nanoseconds"}, [WALL] = {"wall", "nanoseconds"},
    [CALLS] = {"calls", "count"},
};

struct gzip_output {
    ProtobufCBuffer buffer;
    z_stream stream;
    FILE *out;
};

/* A line, and the location that it is inlined into or 0. */
struct location_key {
    uint32_t function, line, inlined_into, mapping;
};

struct exporter {
    struct gzip_output gzip;
    const struct profile *profile;
    const char **names;
    bool measured[MEASURE_COUNT];
    struct intern_table texts, mappings, functions, locations; /* the last three number from 1 */
    uint32_t *location_of_node;
};

static void gzip_write(struct gzip_output *gzip, const uint8_t *bytes, size_t size, int flush)
{
    uint8_t packed[4096];

    gzip->stream.next_in = bytes;
    gzip->stream.avail_in = size;
    do {
        gzip->stream.next_out = packed;
        gzip->stream.avail_out = sizeof(packed);
        deflate(&gzip->stream, flush);
        fwrite(packed, 1, sizeof(packed) - gzip->stream.avail_out, gzip->out);
    } while (!gzip->stream.avail_out);
}

static void gzip_append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
    gzip_write(CONTAINER_OF(buffer, struct gzip_output, buffer), bytes, size, Z_NO_FLUSH);
}

#define MESSAGE(type, descriptor, ...)                                                             \
    (&(type){.base = PROTOBUF_C_MESSAGE_INIT(&pprof__##descriptor), __VA_ARGS__})

#define WRITE_FIELDS(exporter, ...)                                                                \
    pprof__profile__pack_to_buffer(MESSAGE(Pprof__Profile, profile__descriptor, __VA_ARGS__),      \
                                   &(exporter)->gzip.buffer)

static int64_t text_index(struct exporter *exporter, const char *text)
{
    bool added;
    uint32_t index = intern_string(&exporter->texts, text, &added);

    if (added)
        WRITE_FIELDS(exporter, .n_texts = 1, .texts = (char **)&text);
    return index;
}

static uint32_t mapping_id(struct exporter *exporter, const char *object)
{
    bool added;

    if (!*object)
        return 0;

    uint32_t id = intern_string(&exporter->mappings, object, &added) + 1;
    if (added) {
        Pprof__Mapping *mapping =
            MESSAGE(Pprof__Mapping, mapping__descriptor, .id = id,
                    .file_text = text_index(exporter, object), .has_functions = true,
                    .has_files = true, .has_lines = true, .has_inline_frames = true);
        WRITE_FIELDS(exporter, .n_mappings = 1, .mappings = &mapping);
    }
    return id;
}

/* pprof's lines have no file, so a function with lines in two files is written twice. */
static uint32_t function_id(struct exporter *exporter, uint32_t id, const char *file)
{
    const struct function *function = &exporter->profile->functions.items[id];
    int64_t key[] = {id, text_index(exporter, *file ? file : function->file)};
    bool added;
    uint32_t written = intern(&exporter->functions, key, sizeof(key), &added) + 1;

    if (added) {
        Pprof__Function *message = MESSAGE(Pprof__Function, function__descriptor, .id = written,
                                           .name_text = text_index(exporter, exporter->names[id]),
                                           .file_text = key[1], .first_line = function->line);
        WRITE_FIELDS(exporter, .n_functions = 1, .functions = &message);
    }
    return written;
}

static void write_location(struct exporter *exporter, uint32_t id, uint32_t mapping)
{
    VECTOR(Pprof__Line) lines = {0};
    VECTOR(Pprof__Line *) pointers = {0};

    for (uint32_t next = id; next;) {
        size_t size;
        const struct location_key *key = intern_key(&exporter->locations, next - 1, &size);

        vector_push(&lines, *MESSAGE(Pprof__Line, line__descriptor, .function_id = key->function,
                                     .line = key->line));
        next = key->inlined_into;
    }
    vector_each (line, &lines)
        vector_push(&pointers, line);

    Pprof__Location *location =
        MESSAGE(Pprof__Location, location__descriptor, .id = id, .mapping_id = mapping,
                .n_lines = pointers.count, .lines = pointers.items);
    WRITE_FIELDS(exporter, .n_locations = 1, .locations = &location);
    vector_deinit(&pointers);
    vector_deinit(&lines);
}

static uint32_t location_id(struct exporter *exporter, const struct node *node)
{
    struct location_key key = {
        .function = function_id(exporter, node->function, node->file),
        .line = node->line,
        .inlined_into = node->inlined ? exporter->location_of_node[node->parent] : 0,
        .mapping = mapping_id(exporter, exporter->profile->functions.items[node->function].object),
    };
    bool added;
    uint32_t id = intern(&exporter->locations, &key, sizeof(key), &added) + 1;

    if (added)
        write_location(exporter, id, key.mapping);
    return id;
}

static void write_sample(struct exporter *exporter, Pprof__Sample *sample,
                         const uint64_t amounts[MEASURE_COUNT])
{
    int64_t values[MEASURE_COUNT];

    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (exporter->measured[measure])
            values[sample->n_values++] = (int64_t)amounts[measure];
    }
    sample->values = values;
    WRITE_FIELDS(exporter, .n_samples = 1, .samples = &sample);
    sample->values = NULL;
}

#define LABEL(exporter, key, value)                                                                \
    MESSAGE(Pprof__Label, label__descriptor, .key_text = text_index(exporter, key),                \
            .value_text = text_index(exporter, value))

static void write_stack(struct exporter *exporter, const struct stack *stack, uint64_t *locations)
{
    const struct profile *profile = exporter->profile;
    const struct node *nodes = profile->nodes.items;
    const struct thread *thread = &profile->threads.items[stack->thread];
    const struct weight *weight = &stack->weight;
    AUTO_FREE char *pid = format_string("%u", thread->pid);
    AUTO_FREE char *tid = format_string("%u", thread->tid);
    Pprof__Label *labels[] = {
        LABEL(exporter, "thread", thread->name),
        LABEL(exporter, "tid", tid),
        LABEL(exporter, "process", thread->process_name),
        LABEL(exporter, "pid", pid),
    };
    size_t depth = 0;

    for (uint32_t node = stack->node; node; node = nodes[node].parent) {
        locations[depth++] = exporter->location_of_node[node];
        while (nodes[node].inlined)
            node = nodes[node].parent;
    }
    write_sample(
        exporter,
        MESSAGE(Pprof__Sample, sample__descriptor, .n_location_ids = depth,
                .location_ids = locations, .n_labels = thread->pid ? COUNT_OF(labels) : 0,
                .labels = labels),
        (uint64_t[MEASURE_COUNT]){
            [SAMPLES] = unit_is_measured(profile->metric.unit) ? weight->samples : weight->amount,
            [CPU] = weight->amount - weight->waiting,
            [WAITING] = weight->waiting,
            [WALL] = weight->amount,
            [OBJECTS] = llround(weight->count),
            [METRIC] = weight->amount,
        });
}

/* Calls have no stacks: each function's count is a sample of one frame. */
static void write_calls(struct exporter *exporter, const struct calls *calls)
{
    struct node frame = {.function = calls->function, .file = ""};
    uint64_t location = location_id(exporter, &frame);

    write_sample(
        exporter,
        MESSAGE(Pprof__Sample, sample__descriptor, .n_location_ids = 1, .location_ids = &location),
        (uint64_t[MEASURE_COUNT]){[CALLS] = calls->count});
}

/* Such a metric has the names that Go's heap profiles use. */
static bool is_of_heap(const struct metric *metric)
{
    return strcmp(metric->name, TRACE_ALLOCATED) == 0 || strcmp(metric->name, TRACE_LIVE) == 0;
}

static struct measure_words words_of(const struct exporter *exporter, enum measure measure)
{
    const struct metric *metric = &exporter->profile->metric;

    if (measure == OBJECTS)
        return (struct measure_words){metric->is_level ? "inuse_objects" : "alloc_objects",
                                      "count"};
    if (measure != METRIC)
        return measures[measure];
    if (is_of_heap(metric))
        return (struct measure_words){metric->is_level ? "inuse_space" : "alloc_space", "bytes"};
    return (struct measure_words){
        metric->name, metric->unit == UNIT_EVENTS ? "count" : unit_words(metric->unit)->name};
}

/* What the samples were taken by. */
static enum measure sampled_measure(const struct profile *profile)
{
    return !metric_is_time(&profile->metric) ? METRIC : in_nanoseconds(profile) ? CPU : SAMPLES;
}

#define MEASURE(exporter, measure)                                                                 \
    MESSAGE(Pprof__Measure, measure__descriptor,                                                   \
            .name_text = text_index(exporter, words_of(exporter, measure).name),                   \
            .unit_text = text_index(exporter, words_of(exporter, measure).unit))

static void write_comment(struct exporter *exporter, const char *text)
{
    int64_t index = text_index(exporter, text);

    WRITE_FIELDS(exporter, .n_comment_texts = 1, .comment_texts = &index);
}

static void write_header(struct exporter *exporter)
{
    const struct profile *profile = exporter->profile;
    enum measure shown = profile->has_waiting ? WALL : sampled_measure(profile);

    text_index(exporter, "");
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (exporter->measured[measure]) {
            Pprof__Measure *message = MEASURE(exporter, measure);
            WRITE_FIELDS(exporter, .n_measures = 1, .measures = &message);
        }
    }

    Pprof__Measure *period = MEASURE(exporter, sampled_measure(profile));
    WRITE_FIELDS(exporter, .start_nanoseconds = profile->summary.start,
                 .duration_nanoseconds = profile->summary.duration, .period_measure = period,
                 .period = profile->period ?: 1,
                 .default_measure_text = text_index(exporter, words_of(exporter, shown).name));
    vector_each (line, &profile->summary.lines)
        write_comment(exporter, *line);
    vector_each (warning, &profile->summary.warnings)
        write_comment(exporter, *warning);
}

static bool write_pprof(const struct report_request *request, FILE *out, struct error *error)
{
    enum {
        GZIP_WINDOW = MAX_WBITS + 16,
        MEMORY_LEVEL = 8
    };
    const struct profile *profile = request->profile;
    AUTO_FREE const char **names = distinct_names(profile);
    AUTO_FREE uint32_t *location_of_node = allocate(profile->nodes.count, sizeof(uint32_t));
    AUTO_FREE uint64_t *locations = allocate(profile->max_depth + 1, sizeof(*locations));
    struct exporter exporter = {
        .gzip = {.buffer.append = gzip_append, .out = out},
        .profile = profile,
        .names = names,
        .measured = {[SAMPLES] = sampled_measure(profile) == SAMPLES ||
                                 isfinite(profile_weight(profile)->variance),
                     [CPU] = sampled_measure(profile) == CPU,
                     [WAITING] = profile->has_waiting,
                     [WALL] = profile->has_waiting,
                     [OBJECTS] = is_of_heap(&profile->metric) && has_counts(profile) &&
                                 isfinite(profile_weight(profile)->count),
                     [METRIC] = sampled_measure(profile) == METRIC,
                     [CALLS] = profile->has_calls},
        .location_of_node = location_of_node,
    };
    int status = deflateInit2(&exporter.gzip.stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
                              MEMORY_LEVEL, Z_DEFAULT_STRATEGY);

    if (status != Z_OK)
        return fail(error, "cannot compress the pprof file: %s", zError(status));
    write_header(&exporter);
    for (size_t node = 1; node < profile->nodes.count; node++)
        location_of_node[node] = location_id(&exporter, &profile->nodes.items[node]);
    vector_each (stack, &profile->stacks)
        write_stack(&exporter, stack, locations);
    vector_each (calls, &profile->calls) {
        if (profile->has_calls && !calls->caller)
            write_calls(&exporter, calls);
    }
    gzip_write(&exporter.gzip, NULL, 0, Z_FINISH);

    deflateEnd(&exporter.gzip.stream);
    intern_deinit(&exporter.texts);
    intern_deinit(&exporter.mappings);
    intern_deinit(&exporter.functions);
    intern_deinit(&exporter.locations);
    return true;
}

const struct report pprof_report = {
    .name = "pprof",
    .purpose = "for go tool pprof and Pyroscope",
    .traits = REPORT_LINES | REPORT_THREADS | REPORT_BINARY,
    .write = write_pprof,
};
