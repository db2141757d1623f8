#include "analyzer/report/web/script_data.h"

#include <inttypes.h>
#include <sys/param.h>

#include "analyzer/report/json_texts.h"
#include "analyzer/report/web/delay_data.h"
#include "analyzer/report/web/markup.h"

/* Nodes and cells come by the million, so each of their fields is one array, written directly. */
#define WRITE_COLUMN(out, name, item, vector, value)                                               \
    do {                                                                                           \
        fputs("\"" name "\":[", out);                                                              \
        vector_each (item, vector)                                                                 \
            fprintf(out, (item) == (vector)->items ? "%" PRIu64 : ",%" PRIu64, (uint64_t)(value)); \
        fputs("],\n", out);                                                                        \
    } while (0)

static void write_member(FILE *out, const char *name, json_t *value)
{
    fprintf(out, "\"%s\":", name);
    markup_json(out, value);
    fputs(",\n", out);
}

static json_t *headline_json(const struct headline *headline)
{
    json_t *facts = json_array();

    vector_each (fact, &headline->facts)
        json_array_append_new(facts, json_pack("[ss]", fact->label, fact->value.text));
    return json_pack("{ss so so so}", "title", headline->title, "facts", facts, "context",
                     json_texts(headline->context.items, headline->context.count), "cautions",
                     json_texts((const char **)headline->cautions.items, headline->cautions.count));
}

static void write_colours(FILE *out, const struct colouring *colouring)
{
    json_t *palette = json_array(), *legend = json_array();

    for (unsigned colour = 0; colour_code(colour); colour++)
        json_array_append_new(palette, json_string(colour_code(colour)));
    vector_each (entry, &colouring->legend)
        json_array_append_new(legend, json_pack("[ss]", entry->text, colour_code(entry->colour)));
    write_member(out, "palette", palette);
    write_member(out, "legend", legend);
}

static json_t *function_json(const struct function *function, uint8_t colour)
{
    json_t *json =
        json_pack("{ss+ ss ss si}", "name", function->frame_name, function->qualifier, "label",
                  function->label, "module", function->module, "colour", colour);

    if (function->origin == ORIGIN_MINE)
        json_object_set_new(json, "mine", json_true());
    else if (function->origin == ORIGIN_NONE)
        json_object_set_new(json, "marker", json_true());
    if (*function->file && function->line)
        json_object_set_new(json, "source", json_sprintf("%s:%u", function->file, function->line));
    else if (*function->file || *function->object)
        json_object_set_new(json, "source",
                            json_string(*function->file ? function->file : function->object));
    return json;
}

static json_t *functions_json(const struct profile *profile, const struct colouring *colouring)
{
    static const struct function root = {.frame_name = ROOT_FRAME_NAME,
                                         .origin = ORIGIN_NONE,
                                         .label = ROOT_FRAME_NAME,
                                         .qualifier = "",
                                         .module = "",
                                         .object = "",
                                         .file = ""};
    json_t *functions = json_array();

    for (size_t i = 0; i < profile->functions.count; i++)
        json_array_append_new(functions, function_json(i ? &profile->functions.items[i] : &root,
                                                       colouring->of_function[i]));
    return functions;
}

static json_t *coverage_remark(const struct coverage *coverage)
{
    if (!coverage->counted && *coverage->refusal)
        return json_sprintf("Calls were not counted: %s.", coverage->refusal);
    if (*coverage->refusal)
        return json_sprintf("Only some of its calls were counted: %s.", coverage->refusal);
    if (coverage->counted && coverage->partial)
        return json_string("Only some of its calls were counted.");
    if (coverage->inlined)
        return json_string("It was inlined in places; calls of those copies cannot be counted.");
    return NULL;
}

/* What the table of functions shows beyond sums over the tree. */
static void add_row(json_t *function, const struct profile *profile, const struct graph_row *row)
{
    struct interval interval = share_interval(profile, &row->own);
    json_t *remark = coverage_remark(&profile->functions.items[row->function].coverage);
    double per_call;

    if (interval.known && row->own.amount)
        json_object_set_new(function, "interval", json_pack("[ff]", interval.low, interval.high));
    if (row->calls.known)
        json_object_set_new(function, "calls", json_integer((json_int_t)row->calls.count));
    if (amount_per_call(profile, row, &per_call))
        json_object_set_new(function, "perCall", json_real(per_call));
    if (remark && profile->has_calls)
        json_object_set(function, "remark", remark);
    json_decref(remark);
}

/* The figures that differ where only the functions that are mine are shown. */
static void add_charge(json_t *function, const struct profile *profile, const struct graph_row *row)
{
    json_t *charged = json_object();

    add_row(charged, profile, row);
    json_object_set_new(function, "charged", charged);
}

static void write_graph(FILE *out, const struct profile *profile, json_t *functions)
{
    json_t *edges = json_array();
    struct graph graph;

    graph_init(&graph, profile, 0);
    vector_each (row, &graph.rows)
        add_row(json_array_get(functions, row->function), profile, row);
    vector_each (edge, &graph.edges) {
        if (edge->calls.known)
            json_array_append_new(edges,
                                  json_pack("{si si sI}", "caller", edge->caller, "callee",
                                            edge->callee, "calls", (json_int_t)edge->calls.count));
    }
    write_member(out, "countedEdges", edges);
    if (profile->charges.count && !profile->only_mine && has_any_of_mine(profile)) {
        graph_keep_charges(&graph, profile);
        vector_each (row, &graph.rows) {
            if (row->function)
                add_charge(json_array_get(functions, row->function), profile, row);
        }
        write_member(out, "otherFunction", json_string(OTHER_FUNCTION));
    }
    graph_deinit(&graph);
}

static void write_nodes(FILE *out, const struct profile *profile, const struct colouring *colouring)
{
    const struct node *first = profile->nodes.items;
    const struct comparison *comparison = colouring->comparison;

    WRITE_COLUMN(out, "nodeDepth", node, &profile->nodes, node->depth);
    WRITE_COLUMN(out, "nodeFunction", node, &profile->nodes, node->function);
    WRITE_COLUMN(out, "nodeOwn", node, &profile->nodes, node->own->amount);
    if (profile->has_waiting)
        WRITE_COLUMN(out, "nodeWaiting", node, &profile->nodes, node->own->waiting);
    if (comparison) {
        WRITE_COLUMN(out, "nodeBase", node, &profile->nodes,
                     comparison->nodes[node - first].base.amount);
        WRITE_COLUMN(out, "nodeColour", node, &profile->nodes,
                     colour_of_node(colouring, node - first));
    }
}

/* A place is a file and a line. Place 0 is none. */
static void write_places(FILE *out, const struct profile *profile)
{
    CLEANUP(intern_deinit) struct intern_table ids = {0};
    VECTOR(uint32_t) of_node = {0};
    json_t *places = json_array();

    vector_each (node, &profile->nodes) {
        AUTO_FREE char *place = node->line ? format_string("%s:%u", node->file, node->line) : NULL;
        bool added;

        vector_push(&of_node, intern_string(&ids, place ?: "", &added));
        if (added)
            json_array_append_new(places, json_string(place ?: ""));
    }
    if (intern_count(&ids) > 1)
        WRITE_COLUMN(out, "nodePlace", id, &of_node, *id);
    write_member(out, "places", places);
    vector_deinit(&of_node);
}

/* What fills a thread's lane in one bucket: all of its time, or the most that any thread has. */
static uint64_t full_lane(const struct profile *profile)
{
    const struct timeline *timeline = &profile->timeline;
    uint64_t most = 1, sum = 0;

    if (metric_is_time(&profile->metric))
        return timeline->width / profile->passes;
    vector_each (cell, &timeline->cells) {
        if (cell > timeline->cells.items &&
            (cell->bucket != cell[-1].bucket || cell->thread != cell[-1].thread))
            sum = 0;
        sum += cell->weight.amount;
        most = MAX(most, sum);
    }
    return most;
}

static void write_timeline(FILE *out, const struct profile *profile)
{
    const struct timeline *timeline = &profile->timeline;
    json_t *threads = json_array();

    vector_each (thread, &profile->threads) {
        json_array_append_new(threads,
                              json_pack("{ss ss ss sI sI sI}", "name", thread->name, "process",
                                        thread->process_name, "host", thread->host, "pid",
                                        (json_int_t)thread->pid, "tid", (json_int_t)thread->tid,
                                        "weight", (json_int_t)thread->weight.amount));
    }
    write_member(out, "threads", threads);
    write_member(out, "stalls", stalls_json(profile));
    write_member(out, "timeline",
                 json_pack("{sI sI si sI}", "start",
                           (json_int_t)(timeline->start - profile->summary.origin), "width",
                           (json_int_t)timeline->width, "buckets", timeline->bucket_count, "full",
                           (json_int_t)full_lane(profile)));
    WRITE_COLUMN(out, "cellBucket", cell, &timeline->cells, cell->bucket);
    WRITE_COLUMN(out, "cellThread", cell, &timeline->cells, cell->thread);
    WRITE_COLUMN(out, "cellNode", cell, &timeline->cells, cell->node);
    WRITE_COLUMN(out, "cellAmount", cell, &timeline->cells, cell->weight.amount);
    if (profile->has_waiting)
        WRITE_COLUMN(out, "cellWaiting", cell, &timeline->cells, cell->weight.waiting);
}

void write_script_data(FILE *out, enum document document, const struct report_request *request,
                       const struct headline *headline, const struct colouring *colouring,
                       bool is_companion)
{
    const struct profile *profile = request->profile;
    json_t *functions = functions_json(profile, colouring);

    fputs("<script type=\"application/json\" ", out);
    fputs(is_companion ? "data-metric=\"" : "id=\"report\" data-metric=\"", out);
    markup_text(out, profile->metric.name);
    fputs("\">{\n", out);
    write_member(out, "headline", headline_json(headline));
    write_colours(out, colouring);
    write_nodes(out, profile, colouring);
    if (document == DOCUMENT_PAGE) {
        write_graph(out, profile, functions);
        write_places(out, profile);
        write_member(out, "waits", waits_json(profile));
    }
    if (profile->timeline.bucket_count)
        write_timeline(out, profile);
    write_member(out, "functions", functions);
    fprintf(out, "\"unit\":\"%s\",\"counted\":%d,\"widestFirst\":%d}</script>\n",
            unit_words(profile->metric.unit)->name, profile->has_calls,
            request->sort == SORT_DEFAULT);
}

static json_t *curve_json(const struct profile *profile)
{
    json_t *points = json_array();

    vector_each (point, &profile->curve)
        json_array_append_new(
            points,
            json_pack("[II]", (json_int_t)(point->time - MIN(point->time, profile->summary.start)),
                      (json_int_t)point->amount));
    return points;
}

void write_memory_data(FILE *out, const struct report_request *request)
{
    const struct profile *live = profile_of_metric(request, TRACE_LIVE);
    const struct profile *resident = profile_of_metric(request, TRACE_RESIDENT);

    if (!live || !resident)
        return;
    fputs("<script type=\"application/json\" id=\"memory\">", out);
    markup_json(out, json_pack("{sI so so}", "duration",
                               (json_int_t)(live->summary.end - live->summary.start), "live",
                               curve_json(live), "resident", curve_json(resident)));
    fputs("</script>\n", out);
}
