/* speedscope's JSON: a sampled profile for each thread, in order of time, and one for them all. */
#include <inttypes.h>
#include <jansson.h>

#include "analyzer/report/export/names.h"
#include "analyzer/report/json_texts.h"
#include "analyzer/report/report.h"
#include "lib/base/units.h"

enum part {
    WHOLE,
    RUNNING,
    WAITING
};

struct exporter {
    FILE *out;
    const struct profile *profile;
    char *doubts; /* ends each profile's name, the only text that speedscope shows */
    uint32_t *path;
    size_t written;
};

static void write_json(FILE *out, const char *before, json_t *value)
{
    fputs(before, out);
    json_dumpf(value, out, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(value);
}

static char *describe_doubts(const struct summary *summary)
{
    if (summary->lost || summary->truncated.amount)
        return format_string(" (%s samples lost, %s truncated)", format_count(summary->lost).text,
                             format_count(summary->truncated.samples).text);
    return copy_string(summary->damaged_inputs || summary->unfinished_inputs ? " (incomplete)"
                                                                             : "");
}

static void write_frames(FILE *out, const struct profile *profile)
{
    AUTO_FREE const char **names = distinct_names(profile);

    fputs(",\n\"shared\":{\"frames\":[", out);
    for (size_t i = 1; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        json_t *frame = json_pack("{ss}", "name", names[i]);

        if (*function->file || *function->module)
            json_object_set_new(frame, "file",
                                json_string(*function->file ? function->file : function->module));
        if (function->line)
            json_object_set_new(frame, "line", json_integer(function->line));
        write_json(out, i > 1 ? ",\n" : "\n", frame);
    }
    fputs("]}", out);
}

static void write_stack(struct exporter *exporter, uint32_t node)
{
    uint32_t depth = profile_path(exporter->profile, node, exporter->path);

    putc('[', exporter->out);
    for (uint32_t i = 0; i < depth; i++)
        fprintf(exporter->out, i ? ",%u" : "%u",
                exporter->profile->nodes.items[exporter->path[i]].function - 1);
    putc(']', exporter->out);
}

static void write_profile(struct exporter *exporter, const char *name,
                          const struct timeline_cell *cells, size_t count)
{
    FILE *out = exporter->out;
    enum unit unit = exporter->profile->metric.unit;
    uint64_t total = 0;

    fputs(exporter->written++ ? ",\n" : "\n", out);
    write_json(out,
               "{\"type\":\"sampled\",\"name\":", json_sprintf("%s%s", name, exporter->doubts));
    fputs(",\"samples\":[", out);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? "," : "", out);
        write_stack(exporter, cells[i].node);
    }
    fputs("],\n\"weights\":[", out);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, i ? ",%" PRIu64 : "%" PRIu64, cells[i].weight.amount);
        total += cells[i].weight.amount;
    }
    fprintf(out, "],\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 "}",
            unit == UNIT_NANOSECONDS || unit == UNIT_BYTES ? unit_words(unit)->name : "none",
            total);
}

static void write_all_threads(struct exporter *exporter, const char *name, enum part part)
{
    const struct profile *profile = exporter->profile;
    VECTOR(struct timeline_cell) cells = {0};

    for (uint32_t node = 1; node < profile->nodes.count; node++) {
        const struct weight *own = profile->nodes.items[node].own;
        uint64_t amount =
            part == WAITING ? own->waiting : own->amount - (part == RUNNING) * own->waiting;

        if (amount)
            vector_push(&cells, (struct timeline_cell){.node = node, .weight.amount = amount});
    }
    write_profile(exporter, name, cells.items, cells.count);
    vector_deinit(&cells);
}

static int compare_by_thread(const void *left, const void *right)
{
    const struct timeline_cell *a = left, *b = right;

    return COMPARE(a->thread, b->thread) ?: COMPARE(a->bucket, b->bucket) ?: COMPARE(a->node, b->node);
}

static void write_each_thread(struct exporter *exporter)
{
    const struct profile *profile = exporter->profile;
    VECTOR(struct timeline_cell) cells = {0};

    vector_append(&cells, profile->timeline.cells.items, profile->timeline.cells.count);
    vector_sort(&cells, compare_by_thread);
    for (size_t first = 0, end = 0; first < cells.count; first = end) {
        const struct thread *thread = &profile->threads.items[cells.items[first].thread];
        AUTO_FREE char *name = format_string("%s %u/%u", thread->name, thread->pid, thread->tid);

        while (end < cells.count && cells.items[end].thread == cells.items[first].thread)
            end++;
        write_profile(exporter, name, cells.items + first, end - first);
    }
    vector_deinit(&cells);
}

static json_t *comments_json(const struct summary *summary)
{
    json_t *comments = json_texts(summary->lines.items, summary->lines.count);

    vector_each (warning, &summary->warnings)
        json_array_append_new(comments, json_string(*warning));
    return comments;
}

static bool write_speedscope(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;
    AUTO_FREE char *doubts = describe_doubts(&profile->summary);
    AUTO_FREE uint32_t *path = allocate(profile->max_depth + 1, sizeof(*path));
    struct exporter exporter = {.out = out, .profile = profile, .doubts = doubts, .path = path};
    bool one_thread = profile->threads.count == 2 && profile->timeline.bucket_count;

    (void)error;
    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
          "\"exporter\":\"kiri-analyze " KIRI_VERSION "\"",
          out);
    write_json(out, ",\n\"name\":", json_string(profile->summary.target));
    write_json(out, ",\n\"comments\":", comments_json(&profile->summary));
    write_frames(out, profile);
    fputs(",\n\"profiles\":[", out);
    if (!one_thread)
        write_all_threads(&exporter, "All threads, not in time order", WHOLE);
    write_each_thread(&exporter);
    if (profile->has_waiting) {
        write_all_threads(&exporter, "CPU time only, not in time order", RUNNING);
        write_all_threads(&exporter, "Waiting only, not in time order", WAITING);
    }
    fputs("]}\n", out);
    return true;
}

const struct report speedscope_report = {
    .name = "speedscope",
    .purpose = "for speedscope: each thread in order of time",
    .traits = REPORT_TIMELINE,
    .write = write_speedscope,
};
