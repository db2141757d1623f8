/*
 * Callgrind's text format: for each function, its own cost by line, then the cost of each call.
 * Only a function's outermost frame in a stack adds to the cost of a call, so that the calls into a
 * function add up to its total, recursion or not.
 */
#include <ctype.h>
#include <inttypes.h>

#include "analyzer/report/export/names.h"
#include "analyzer/report/report.h"

/* Calls the outermost frames, whose totals would else be short. */
#define ROOT_NAME "[all stacks]"
#define UNKNOWN_FILE "???"

/* The own cost of a line if `callee` is 0; otherwise the cost of a call on that line. */
struct cost {
    struct {
        uint32_t function, callee, line;
    } place;
    struct weight weight;
    struct call_count calls;
};

struct exporter {
    FILE *out;
    const struct profile *profile;
    const char **names, **files; /* by function */
    struct intern_table places;
    VECTOR(struct cost) costs;
    struct intern_table written_names, written_files, written_objects;
};

static struct cost *cost_at(struct exporter *exporter, uint32_t function, uint32_t callee,
                            uint32_t line)
{
    struct cost cost = {.place = {function, callee, line}};
    bool added;
    uint32_t index = intern(&exporter->places, &cost.place, sizeof(cost.place), &added);

    if (added)
        vector_push(&exporter->costs, cost);
    return &exporter->costs.items[index];
}

static void choose_files(struct exporter *exporter)
{
    const struct profile *profile = exporter->profile;

    for (size_t i = 0; i < profile->functions.count; i++)
        exporter->files[i] = profile->functions.items[i].file;
    vector_each (node, &profile->nodes) {
        if (!*exporter->files[node->function])
            exporter->files[node->function] = node->file;
    }
}

/* A line in another file would split the function in two, so it counts as the function's first. */
static uint32_t line_of(const struct exporter *exporter, uint32_t index)
{
    const struct node *node = &exporter->profile->nodes.items[index];

    return strcmp(node->file, exporter->files[node->function]) == 0
               ? node->line
               : node_function(exporter->profile, index)->line;
}

static bool was_called(const struct call_count *calls)
{
    return calls->known && calls->count;
}

/* Counts are by function and by pair, not by line: they stand at the function's first line. */
static void gather_calls(struct exporter *exporter, const struct graph *graph)
{
    const struct function *functions = exporter->profile->functions.items;

    vector_each (row, &graph->rows) {
        if (row->calls.known)
            cost_at(exporter, row->function, 0, functions[row->function].line)->calls = row->calls;
    }
    vector_each (edge, &graph->edges) {
        if (was_called(&edge->calls))
            cost_at(exporter, edge->caller, edge->callee, functions[edge->caller].line)->calls =
                edge->calls;
    }
}

static void gather_weights(struct exporter *exporter, const struct graph *graph)
{
    const struct profile *profile = exporter->profile;
    AUTO_FREE uint32_t *counted_until = allocate(profile->functions.count, sizeof(uint32_t));

    for (uint32_t index = 1; index < profile->nodes.count; index++) {
        const struct node *node = &profile->nodes.items[index];
        uint32_t caller = profile->nodes.items[node->parent].function;
        const struct graph_edge *edge = graph_find_edge(graph, caller, node->function);
        uint32_t line = edge && was_called(&edge->calls) ? profile->functions.items[caller].line
                                                         : line_of(exporter, node->parent);
        struct cost *call = cost_at(exporter, caller, node->function, line);

        if (index >= counted_until[node->function]) {
            weight_add(&call->weight, node->total);
            counted_until[node->function] = node->end;
        }
        if (!weight_is_empty(node->own))
            weight_add(&cost_at(exporter, node->function, 0, line_of(exporter, index))->weight,
                       node->own);
    }
}

static int compare_places(const void *left, const void *right)
{
    const struct cost *a = left, *b = right;

    if (a->place.function != b->place.function)
        return COMPARE(a->place.function, b->place.function);
    return COMPARE(a->place.callee, b->place.callee) ?: COMPARE(a->place.line, b->place.line);
}

/* A name is spelled once and then goes by its number. Readers drop the spaces that start it. */
static void write_name(FILE *out, const char *key, struct intern_table *written, const char *name)
{
    bool added;

    fprintf(out, "%s=(%u)", key, intern_string(written, name, &added) + 1);
    if (added && *name == ' ')
        fprintf(out, " \\x20%s", name + 1);
    else if (added)
        fprintf(out, " %s", *name ? name : UNKNOWN_FILE);
    putc('\n', out);
}

static void write_function(struct exporter *exporter, uint32_t function, bool is_callee)
{
    write_name(exporter->out, is_callee ? "cob" : "ob", &exporter->written_objects,
               exporter->profile->functions.items[function].object);
    write_name(exporter->out, is_callee ? "cfi" : "fl", &exporter->written_files,
               exporter->files[function]);
    write_name(exporter->out, is_callee ? "cfn" : "fn", &exporter->written_names,
               function ? exporter->names[function] : ROOT_NAME);
}

/* Calls come last, as only the last events can be left out where they are not known. */
static void write_events(const struct exporter *exporter, const struct weight *weight,
                         struct call_count calls)
{
    fprintf(exporter->out, " %" PRIu64, weight->amount);
    if (exporter->profile->has_waiting)
        fprintf(exporter->out, " %" PRIu64, weight->waiting);
    if (exporter->profile->has_calls && calls.known)
        fprintf(exporter->out, " %" PRIu64, calls.count);
    putc('\n', exporter->out);
}

/* One word, which starts with a capital: "Time_ns", "Allocated_bytes", "Page_faults". */
static char *event_name(const struct metric *metric)
{
    if (!unit_is_measured(metric->unit))
        return copy_string("Samples");

    char *name = format_string("%s%s%s", isalpha((unsigned char)*metric->noun) ? "" : "Metric_",
                               metric->noun, metric->unit == UNIT_NANOSECONDS ? "_ns" : "");
    for (char *next = name; *next; next++)
        *next = isalnum((unsigned char)*next) ? *next : '_';
    *name = (char)toupper(*name);
    return name;
}

static void write_header(const struct exporter *exporter, const struct graph *graph)
{
    const struct profile *profile = exporter->profile;
    AUTO_FREE char *event = event_name(&profile->metric);
    FILE *out = exporter->out;

    fprintf(out,
            "# callgrind format\nversion: 1\ncreator: kiri-analyze " KIRI_VERSION "\ncmd: %s\n",
            profile->summary.target);
    vector_each (line, &profile->summary.lines)
        fprintf(out, "desc: Summary: %s\n", *line);
    vector_each (warning, &profile->summary.warnings)
        fprintf(out, "desc: Warning: %s\n", *warning);
    fprintf(out, "desc: Note: %s, the format needs a count, and 1x stands for \"unknown\".\n",
            profile->has_callers ? "Where a call was not counted"
                                 : "Calls were not counted by caller");
    fprintf(out, "positions: line\nevents: %s%s%s\nsummary:", event,
            profile->has_waiting ? " Waiting_ns" : "", profile->has_calls ? " Calls" : "");
    write_events(exporter, &graph->weight, graph->calls);
}

static void write_costs(struct exporter *exporter)
{
    vector_each (cost, &exporter->costs) {
        uint32_t callee = cost->place.callee;

        if (cost == exporter->costs.items || cost->place.function != cost[-1].place.function) {
            putc('\n', exporter->out);
            write_function(exporter, cost->place.function, false);
        }
        if (callee) {
            write_function(exporter, callee, true);
            /* After "calls=0", callgrind_annotate takes the cost for the caller's own. */
            fprintf(exporter->out, "calls=%" PRIu64 " %u\n", cost->calls.count ?: 1,
                    exporter->profile->functions.items[callee].line);
        }
        fprintf(exporter->out, "%u", cost->place.line);
        write_events(exporter, &cost->weight, callee ? (struct call_count){0} : cost->calls);
    }
}

static bool write_callgrind(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;
    AUTO_FREE const char **names = distinct_names(profile);
    AUTO_FREE const char **files = allocate(profile->functions.count, sizeof(*files));
    struct exporter exporter = {.out = out, .profile = profile, .names = names, .files = files};
    CLEANUP(graph_deinit) struct graph graph;

    (void)error;
    graph_init(&graph, profile, 0);
    choose_files(&exporter);
    gather_calls(&exporter, &graph);
    gather_weights(&exporter, &graph);
    vector_sort(&exporter.costs, compare_places);
    write_header(&exporter, &graph);
    write_costs(&exporter);

    vector_deinit(&exporter.costs);
    intern_deinit(&exporter.places);
    intern_deinit(&exporter.written_names);
    intern_deinit(&exporter.written_files);
    intern_deinit(&exporter.written_objects);
    return true;
}

const struct report callgrind_report = {
    .name = "callgrind",
    .purpose = "for KCachegrind and callgrind_annotate",
    .traits = REPORT_LINES,
    .write = write_callgrind,
};
