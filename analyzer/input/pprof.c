#include "analyzer/input/pprof.h"

#include <math.h>

#include "analyzer/input/imported.h"
#include "lib/base/cursor.h"
#include "pprof.pb-c.h"

#define MAX_FILE_SIZE (256 * MIB)
#define MAX_UNPACKED_SIZE (2048 * MIB)

enum {
    WIRE_NUMBER = 0,
    WIRE_BYTES = 2,
    LAST_FIELD = 15,
    ALLOCATION_OVERHEAD = 16,
};

/* Messages by the ids that the file gave them, which may be any. */
struct catalogue {
    struct intern_table ids;
    VECTOR(const void *) messages;
};

struct pprof_reader {
    struct tally *tally;
    Pprof__Profile *file;
    size_t memory_left;
    struct catalogue mappings, functions, locations;
    struct intern_table places;
    VECTOR(uint32_t) defined;        /* by place: a function's id and a mapping's */
    size_t measure, samples_measure; /* the second is SIZE_MAX if there is none */
    uint64_t scale;
};

/* Text can pass for a few fields, but it has no control characters. */
bool starts_as_pprof(const void *start, size_t size)
{
    struct cursor cursor = cursor_over(start, size);
    bool is_binary = false;
    unsigned fields = 0;

    for (size_t i = 0; i < size; i++)
        is_binary |= ((const uint8_t *)start)[i] < '\t';
    while (cursor.left && !cursor.failed) {
        uint64_t tag = cursor_varint(&cursor), value = cursor_varint(&cursor), field = tag >> 3;
        bool is_message = field <= 6 || field == 11;

        if (!field || field > LAST_FIELD ||
            ((tag & 7) != (is_message ? WIRE_BYTES : WIRE_NUMBER) && field != 13))
            return false;
        if ((tag & 7) == WIRE_BYTES)
            cursor_take(&cursor, value);
        fields |= 1U << field;
    }
    return is_binary && (fields & ~2U);
}

static void *allocate_within_limit(void *context, size_t size)
{
    struct pprof_reader *reader = context;
    bool fits = size + ALLOCATION_OVERHEAD < reader->memory_left;

    reader->memory_left = fits ? reader->memory_left - size - ALLOCATION_OVERHEAD : 0;
    return fits ? malloc(size) : NULL;
}

static void release(void *context, void *memory)
{
    (void)context;
    free(memory);
}

static bool unpack(struct pprof_reader *reader, FILE *file, struct error *error)
{
    ProtobufCAllocator allocator = {allocate_within_limit, release, reader};
    VECTOR(uint8_t) bytes = {0};

    while (!feof(file) && !ferror(file) && bytes.count <= MAX_FILE_SIZE) {
        vector_reserve(&bytes, bytes.count + BUFSIZ);
        bytes.count += fread(bytes.items + bytes.count, 1, BUFSIZ, file);
    }

    AUTO_FREE uint8_t *content = bytes.items;
    if (ferror(file))
        return fail(error, "%m");
    reader->memory_left = bytes.count <= MAX_FILE_SIZE ? MAX_UNPACKED_SIZE : 0;
    reader->file = pprof__profile__unpack(&allocator, bytes.count, content);
    if (!reader->memory_left)
        return fail(error, "it is past the limit for a pprof file: %s, and %s in memory",
                    format_size(MAX_FILE_SIZE).text, format_size(MAX_UNPACKED_SIZE).text);
    return (reader->file && reader->file->n_measures) ||
           fail(error, "it starts as a pprof file does, but is damaged or cut short");
}

static void catalogue_add(struct catalogue *catalogue, uint64_t id, const void *message)
{
    bool added;

    intern(&catalogue->ids, &id, sizeof(id), &added);
    if (added)
        vector_push(&catalogue->messages, message);
}

static const void *catalogue_find(const struct catalogue *catalogue, uint64_t id)
{
    uint32_t index;

    return intern_find(&catalogue->ids, &id, sizeof(id), &index) ? catalogue->messages.items[index]
                                                                 : NULL;
}

static const char *text_at(const struct pprof_reader *reader, int64_t index)
{
    return (uint64_t)index < reader->file->n_texts ? reader->file->texts[index] : "";
}

static const char *measure_name(const struct pprof_reader *reader, size_t index)
{
    return text_at(reader, reader->file->measures[index]->name_text);
}

/* 0 unless it is a unit of time. */
static uint64_t nanoseconds_in(const struct pprof_reader *reader, const Pprof__Measure *measure)
{
    static const char *const units[][2] = {
        {"nanoseconds", "ns"}, {"microseconds", "us"}, {"milliseconds", "ms"}, {"seconds", "s"}};
    const char *unit = measure ? text_at(reader, measure->unit_text) : "";
    uint64_t scale = 1;

    for (size_t i = 0; i < COUNT_OF(units); i++, scale *= 1000) {
        if (strcasecmp(unit, units[i][0]) == 0 || strcasecmp(unit, units[i][1]) == 0)
            return scale;
    }
    return 0;
}

static struct metric metric_of(const struct pprof_reader *reader, size_t index)
{
    const Pprof__Measure *measure = reader->file->measures[index];
    const char *name = measure_name(reader, index);

    if (nanoseconds_in(reader, measure)) {
        bool is_time = !*name || strcmp(name, "cpu") == 0 || strcmp(name, "wall") == 0;

        return (struct metric){is_time ? TIME_METRIC : name, .unit = UNIT_NANOSECONDS};
    }
    if (strcmp(name, "samples") == 0 || strcmp(name, "sample") == 0)
        return (struct metric){TIME_METRIC, .unit = UNIT_SAMPLES};

    bool in_bytes = strcasecmp(text_at(reader, measure->unit_text), "bytes") == 0;
    return (struct metric){*name ? name : "events", .unit = in_bytes ? UNIT_BYTES : UNIT_EVENTS};
}

static bool choose_measure(struct pprof_reader *reader, const char *name, struct error *error)
{
    const Pprof__Profile *file = reader->file;
    const char *asked = reader->tally->selection->metric;
    const char *wanted = asked ?: text_at(reader, file->default_measure_text);
    AUTO_FREE char *names = copy_string("");

    if (file->n_measures > MAX_METRICS)
        return fail(error, "it is past the limit of %d sample types", MAX_METRICS);
    reader->samples_measure = SIZE_MAX;
    reader->measure = asked ? SIZE_MAX : file->n_measures - 1;
    for (size_t i = 0; i < file->n_measures; i++) {
        AUTO_FREE char *earlier = names;

        names = format_string("%s%s%.100s", earlier, i ? ", " : "", measure_name(reader, i));
        if (*wanted && strcasecmp(wanted, measure_name(reader, i)) == 0)
            reader->measure = i;
        if (metric_of(reader, i).unit == UNIT_SAMPLES)
            reader->samples_measure = i;
    }
    if (reader->measure == SIZE_MAX)
        return fail(error, "it has no sample type '%s', only %s", asked, names);
    if (!asked && file->n_measures > 1 + (reader->samples_measure != SIZE_MAX))
        imported_note(reader->tally,
                      format_string("This is %.100s, of the sample types that %s has: %s; see "
                                    "--metric.",
                                    measure_name(reader, reader->measure), name, names));
    return true;
}

/* Our own exports label their samples so. */
static struct trace_thread thread_of(const struct pprof_reader *reader, const Pprof__Sample *sample)
{
    struct trace_thread thread = {0, 0, "", "", "", ""};

    for (size_t i = 0; i < sample->n_labels; i++) {
        const char *key = text_at(reader, sample->labels[i]->key_text);
        const char *value = text_at(reader, sample->labels[i]->value_text);
        uint64_t number;

        if (strcmp(key, "thread") == 0)
            thread.name = value;
        else if (strcmp(key, "process") == 0)
            thread.process_name = value;
        else if (strcmp(key, "tid") == 0 && parse_count(value, UINT32_MAX, &number))
            thread.tid = number;
        else if (strcmp(key, "pid") == 0 && parse_count(value, UINT32_MAX, &number))
            thread.pid = number;
    }
    return thread;
}

static bool begin(struct pprof_reader *reader, const char *name, struct error *error)
{
    const Pprof__Profile *file = reader->file;
    struct metric metric = metric_of(reader, reader->measure);
    bool has_threads = file->n_samples && thread_of(reader, file->samples[0]).tid;
    struct imported_format format = {
        "this pprof file has", .lack_of_threads = has_threads ? NULL : "try --focus on a function"};
    uint64_t period = 0;

    reader->scale = nanoseconds_in(reader, file->measures[reader->measure]) ?: 1;
    if (metric.unit != UNIT_NANOSECONDS || file->period <= 0 ||
        __builtin_mul_overflow(file->period, nanoseconds_in(reader, file->period_measure), &period))
        period = 0;
    reader->tally->uneven |= metric.unit != UNIT_SAMPLES;
    for (size_t i = 0; i < file->n_mappings; i++)
        catalogue_add(&reader->mappings, file->mappings[i]->id, file->mappings[i]);
    for (size_t i = 0; i < file->n_functions; i++)
        catalogue_add(&reader->functions, file->functions[i]->id, file->functions[i]);
    for (size_t i = 0; i < file->n_locations; i++)
        catalogue_add(&reader->locations, file->locations[i]->id, file->locations[i]);
    return imported_allows(reader->tally, format, error) &&
           imported_begin(reader->tally, name, metric, period ?: reader->scale, error);
}

/* Without a line, it is the unnamed code of the location's object. */
static uint32_t add_frame(struct pprof_reader *reader, struct frame frame,
                          const Pprof__Location *location, const Pprof__Line *line)
{
    static const Pprof__Function unnamed = PPROF__FUNCTION__INIT;
    struct tally *tally = reader->tally;
    uint64_t key[] = {line ? line->function_id : 0, location->mapping_id};
    const Pprof__Function *function = catalogue_find(&reader->functions, key[0]) ?: &unnamed;
    const char *file = text_at(reader, function->file_text);
    bool added;
    uint32_t place = intern(&reader->places, key, sizeof(key), &added);

    if (added) {
        const Pprof__Mapping *mapping = catalogue_find(&reader->mappings, key[1]);

        vector_push(&reader->defined,
                    imported_function(
                        tally, text_at(reader, function->name_text ?: function->linker_name_text),
                        text_at(reader, mapping ? mapping->file_text : 0), file,
                        function->first_line));
    }
    frame.function = reader->defined.items[place];
    tally->functions.items[frame.function].coverage.inlined |= frame.inlined;
    if (line && tally->selection->by_line) {
        frame.file = tally_string(tally, file);
        frame.line = line->line;
    }
    tally->work_left -= WORK_OF_A_FRAME;
    return frame_intern(&tally->frames, frame);
}

static bool build_stack(struct pprof_reader *reader, const Pprof__Sample *sample, uint32_t *stack,
                        struct error *error)
{
    for (size_t i = sample->n_location_ids; i-- > 0;) {
        const Pprof__Location *location =
            catalogue_find(&reader->locations, sample->location_ids[i]);

        if (!location)
            return fail(error, "a sample has a location that is not defined");
        if (!location->n_lines)
            *stack = add_frame(reader, (struct frame){.parent = *stack}, location, NULL);
        for (size_t line = location->n_lines; line-- > 0;) {
            struct frame frame = {*stack, .inlined = line + 1 < location->n_lines};

            *stack = add_frame(reader, frame, location, location->lines[line]);
            if (!tally_check(reader->tally, error))
                return false;
        }
        if (!tally_check(reader->tally, error))
            return false;
    }
    return true;
}

static bool add_sample(struct pprof_reader *reader, const Pprof__Sample *sample,
                       struct error *error)
{
    if (sample->n_values != reader->file->n_measures)
        return fail(error, "a sample lacks a value, or has one too many");

    int64_t value = sample->values[reader->measure];
    struct weight weight = {.variance = INFINITY};
    if (value < 0)
        return fail(error, "it has negative values, so it is a difference of two profiles; give "
                           "those, one with --base");
    if (__builtin_mul_overflow(value, reader->scale, &weight.amount))
        return fail(error, "a value is too large");
    if (reader->samples_measure != SIZE_MAX && sample->values[reader->samples_measure] > 0) {
        weight.samples = sample->values[reader->samples_measure];
        weight.variance = (double)weight.amount * (double)weight.amount / (double)weight.samples;
    }

    struct trace_thread thread = thread_of(reader, sample);
    uint32_t stack = 0;
    return !value || (build_stack(reader, sample, &stack, error) &&
                      imported_sample(reader->tally, &thread, stack, &weight, error));
}

static void reader_deinit(struct pprof_reader *reader)
{
    struct catalogue *catalogues[] = {&reader->mappings, &reader->functions, &reader->locations};

    for (size_t i = 0; i < COUNT_OF(catalogues); i++) {
        intern_deinit(&catalogues[i]->ids);
        vector_deinit(&catalogues[i]->messages);
    }
    intern_deinit(&reader->places);
    vector_deinit(&reader->defined);
    pprof__profile__free_unpacked(reader->file, &(ProtobufCAllocator){.free = release});
}

bool read_pprof(struct tally *tally, FILE *file, const char *name, struct error *error)
{
    CLEANUP(reader_deinit) struct pprof_reader reader = {.tally = tally};

    if (!unpack(&reader, file, error) || !choose_measure(&reader, name, error) ||
        !begin(&reader, name, error))
        return false;
    for (size_t i = 0; i < reader.file->n_samples; i++) {
        if (!add_sample(&reader, reader.file->samples[i], error))
            return false;
    }
    return true;
}
