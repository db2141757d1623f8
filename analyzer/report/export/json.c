/* The whole profile as JSON, which docs/json.md describes. Arrays are written an item at a time. */
#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#include "analyzer/model/views/cache_verdict.h"
#include "analyzer/report/json_texts.h"
#include "analyzer/report/report.h"

enum {
    JSON_VERSION = 1
};

struct json_writer {
    FILE *out;
    bool first; /* nothing is in the open object or array yet */
};

/* Takes over the value. */
static void print_value(struct json_writer *writer, json_t *value)
{
    AUTO_FREE char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));

    fputs(text ? text : "null", writer->out);
    json_decref(value);
}

static void print_member(struct json_writer *writer, const char *name, json_t *value)
{
    fprintf(writer->out, ",\n\"%s\": ", name);
    print_value(writer, value);
}

static void open_array(struct json_writer *writer, const char *name)
{
    fprintf(writer->out, ",\n\"%s\": [", name);
    writer->first = true;
}

static void print_item(struct json_writer *writer, json_t *value)
{
    fputs(writer->first ? "\n  " : ",\n  ", writer->out);
    writer->first = false;
    print_value(writer, value);
}

static void close_array(struct json_writer *writer)
{
    fputs(writer->first ? "]" : "\n]", writer->out);
}

static json_t *number(uint64_t value)
{
    return json_integer(value > INT64_MAX ? INT64_MAX : (json_int_t)value);
}

static json_t *number_if(bool known, uint64_t value)
{
    return known ? number(value) : json_null();
}

static json_t *text_or_null(const char *text)
{
    return *text ? json_string(text) : json_null();
}

static json_t *calls_value(struct call_count calls)
{
    return number_if(calls.known, calls.count);
}

/* Only time is called so, lest a program that expects nanoseconds be given bytes. */
static const char *amount_name(const struct profile *profile)
{
    return metric_is_time(&profile->metric) ? "time" : "amount";
}

/* For the sake of programs that read it, counts of no stated unit go by the name of samples. */
static const char *unit_name(enum unit unit)
{
    return unit_words(unit == UNIT_UNKNOWN ? UNIT_SAMPLES : unit)->name;
}

static json_t *metric_value(const struct metric *metric)
{
    return json_pack("{s:s, s:s, s:s}", "name", metric->name, "unit", unit_name(metric->unit),
                     "kind", metric->is_level ? "level" : "flow");
}

static json_t *weight_value(const struct profile *profile, const struct weight *weight)
{
    json_t *value =
        json_pack("{s:o, s:o, s:o}", amount_name(profile), number(weight->amount), "waiting",
                  number_if(profile->has_waiting, weight->waiting), "samples",
                  number_if(isfinite(profile->summary.recorded.variance), weight->samples));

    if (has_counts(profile))
        json_object_set_new(value, "count",
                            number_if(isfinite(weight->count), llround(weight->count)));
    return value;
}

static json_t *share_value(const struct profile *profile, const struct weight *weight)
{
    const struct weight *whole = profile_weight(profile);
    struct interval interval = share_interval(profile, weight);
    json_t *value = weight_value(profile, weight);

    json_object_set_new(value, "percent", json_real(percent_of(weight->amount, whole->amount)));
    json_object_set_new(value, "interval",
                        interval.known ? json_pack("[f, f]", interval.low, interval.high)
                                       : json_null());
    return value;
}

static json_t *summary_value(const struct profile *profile)
{
    const struct summary *summary = &profile->summary;
    bool traced = !summary->imported_inputs;
    const struct {
        const char *name;
        json_t *value;
    } members[] = {
        {"target", json_string(summary->target)},
        {"host", text_or_null(summary->host)},
        {"inputs", number(summary->input_count)},
        {"hosts", number_if(traced, summary->host_count)},
        {"processes", number_if(traced, summary->process_count)},
        {"threads", number_if(traced, summary->thread_count)},
        {"start", number_if(traced, summary->start)},
        {"duration", number_if(traced, summary->duration)},
        {"frequency", number_if(traced, summary->frequency)},
        {"passes", number(profile->passes)},
        {"recorded", weight_value(profile, &summary->recorded)},
        {"selected", weight_value(profile, profile_weight(profile))},
        {"truncated", weight_value(profile, &summary->truncated)},
        {"unnamed", weight_value(profile, &summary->unnamed)},
        {"lost", number_if(traced, summary->lost)},
        {"damaged_inputs", number(summary->damaged_inputs)},
        {"unfinished_inputs", number(summary->unfinished_inputs)},
        {"has_calls", json_boolean(profile->has_calls)},
        {"has_callers", json_boolean(profile->has_callers)},
        {"description", json_texts(summary->lines.items, summary->lines.count)},
        {"warnings", json_texts(summary->warnings.items, summary->warnings.count)},
    };
    json_t *value = json_object();

    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_object_set_new(value, members[i].name, members[i].value);
    if (traced && summary->metrics.count) {
        AUTO_FREE char *recording = format_string("%016" PRIx64, summary->recording);
        json_t *metrics = json_array();

        vector_each (metric, &summary->metrics)
            json_array_append_new(metrics, metric_value(metric));
        json_object_set_new(value, "metrics", metrics);
        json_object_set_new(value, "recording", json_string(recording));
    }
    return value;
}

static const char *kind_name(const struct function *function)
{
    static const char *const kinds[] = {
        [TRACE_NATIVE] = "native", [TRACE_UNNAMED] = "unnamed",
        [TRACE_KERNEL] = "kernel", [TRACE_MARKER] = "marker",
        [TRACE_BEAM] = "beam",     [TRACE_HASKELL] = "haskell",
        [TRACE_JIT] = "jit",       [TRACE_PYTHON] = "python",
        [TRACE_JAVA] = "java",     [TRACE_JAVASCRIPT] = "javascript"};

    if (function->role != ROLE_CODE)
        return function->role == ROLE_MODULE ? "module" : "group";
    return (size_t)function->kind < COUNT_OF(kinds) ? kinds[function->kind] : "other";
}

static json_t *sharers_value(const struct function *function)
{
    AUTO_FREE char *copy = *function->sharers ? copy_string(function->sharers) : NULL;
    json_t *names = copy ? json_array() : json_null();

    for (char *rest = copy, *name; (name = strsep(&rest, "\n"));)
        json_array_append_new(names, json_string(name));
    return names;
}

static json_t *function_value(const struct profile *profile, const struct graph_row *row)
{
    const struct function *function = &profile->functions.items[row->function];
    const struct coverage *coverage = &function->coverage;
    double amount;

    return json_pack(
        "{s:o, s:s, s:s, s:o, s:o, s:o, s:o, s:s, s:o, s:o, s:o, s:o, s:b, s:b, s:o, s:o, s:o, "
        "s:b, s:o}",
        "id", number(row->function), "label", function->label, "name", function->name, "module",
        text_or_null(function->module), "object", text_or_null(function->object), "file",
        text_or_null(function->file), "line", number_if(function->line, function->line), "kind",
        kind_name(function), "own", share_value(profile, &row->own), "total",
        share_value(profile, &row->total), "calls", calls_value(row->calls),
        metric_is_time(&profile->metric) ? "time_per_call" : "amount_per_call",
        amount_per_call(profile, row, &amount) ? json_real(amount) : json_null(), "inlined",
        coverage->inlined, "partly_counted", coverage->counted && coverage->partial, "not_counted",
        text_or_null(coverage->refusal), "variant", text_or_null(function->variant), "shared_by",
        sharers_value(function), "mine", function->origin == ORIGIN_MINE, "package",
        text_or_null(function->package));
}

/* Returns which functions were listed. Those never sampled or called come last. */
static bool *print_functions(struct json_writer *writer, const struct report_request *request,
                             const struct graph *graph)
{
    const struct profile *profile = request->profile;
    bool *listed = allocate(profile->functions.count, sizeof(*listed));
    size_t left = rows_to_show(request, SIZE_MAX, SIZE_MAX);

    listed[0] = true;
    open_array(writer, "functions");
    for (size_t i = 0; i < graph->rows.count && left; i++, left--) {
        print_item(writer, function_value(profile, &graph->rows.items[i]));
        listed[graph->rows.items[i].function] = true;
    }
    for (uint32_t id = 1; id < profile->functions.count && left; id++) {
        struct graph_row idle = {id, .calls = no_counted_calls(profile, id, 0)};

        if (listed[id])
            continue;
        print_item(writer, function_value(profile, &idle));
        listed[id] = true;
        left--;
    }
    close_array(writer);
    return listed;
}

static void print_graph(struct json_writer *writer, const struct report_request *request)
{
    const struct profile *profile = request->profile;
    CLEANUP(graph_deinit) struct graph graph;

    graph_init(&graph, profile, 0);
    graph_sort(&graph, request->sort);

    AUTO_FREE bool *listed = print_functions(writer, request, &graph);
    open_array(writer, "edges");
    vector_each (edge, &graph.edges) {
        if (listed[edge->caller] && listed[edge->callee])
            print_item(writer,
                       json_pack("{s:o, s:o, s:o, s:o, s:o}", "caller",
                                 number_if(edge->caller, edge->caller), "callee",
                                 number(edge->callee), "own", weight_value(profile, &edge->own),
                                 "total", weight_value(profile, &edge->total), "calls",
                                 calls_value(edge->calls)));
    }
    close_array(writer);

    AUTO_FREE bool *hidden = allocate(profile->nodes.count, sizeof(*hidden));
    open_array(writer, "nodes");
    for (uint32_t id = 1; id < profile->nodes.count && !ferror(writer->out); id++) {
        const struct node *node = &profile->nodes.items[id];

        hidden[id] = hidden[node->parent] || !listed[node->function];
        if (!hidden[id])
            print_item(writer, json_pack("{s:o, s:o, s:o, s:o, s:o}", "id", number(id), "parent",
                                         number_if(node->parent, node->parent), "function",
                                         number(node->function), "own", number(node->own->amount),
                                         "total", number(node->total->amount)));
    }
    close_array(writer);
}

static json_t *thread_value(const struct profile *profile, const struct thread *thread)
{
    return json_pack("{s:o, s:o, s:o, s:s, s:s, s:o, s:o}", "host", text_or_null(thread->host),
                     "pid", number(thread->pid), "tid", number(thread->tid), "process",
                     thread->process_name, "name", thread->name, "command_line",
                     text_or_null(thread->command_line), "total",
                     share_value(profile, &thread->weight));
}

static json_t *step_value(const struct table *table, size_t index)
{
    const struct trace_table_step *step = &table->steps.items[index];
    const struct intern_statistics *figures = &step->statistics;
    json_t *hash =
        !table->hashed
            ? json_null()
            : json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "allocations",
                        number(figures->allocations), "duplicate_compares",
                        number(figures->duplicate_compares), "new_compares",
                        number(figures->new_compares), "resizes", number(figures->resizes),
                        "resize_old_entries", number(figures->resize_old_entries),
                        "resize_new_entries", number(figures->resize_new_entries));

    return json_pack("{s:s, s:s?, s:b, s:o, s:o, s:o, s:o}", "name", step->name, "kind",
                     *step->kind ? step->kind : NULL, "by_address", step->by_address, "lookups",
                     number(figures->lookups), "old", number(step_outcome(table, index).old), "new",
                     number(figures->insertions), "hash", hash);
}

static json_t *percent_value(double percent)
{
    return isnan(percent) ? json_null() : json_real(percent);
}

static json_t *cache_value(const struct profile *profile, const struct table *table)
{
    struct cache_verdict verdict = cache_verdict_of(profile, table);
    json_t *hits = json_array();

    for (int i = 0; i < TRACE_CACHE_COUNT; i++)
        json_array_append_new(hits, json_pack("{s:o, s:o}", "entries", number(trace_cache_size(i)),
                                              "percent", percent_value(verdict.hits[i])));
    if (verdict.judgement == CACHE_POSSIBLE)
        return json_pack("{s:o, s:b, s:o}", "saved_percent", percent_value(verdict.saved_time),
                         "timed", verdict.is_timed, "hits", hits);
    json_decref(hits);
    return json_null();
}

static json_t *answers_value(const struct table *table)
{
    const struct trace_memo *memo = &table->memo;

    if (!*table->result_kind)
        return json_null();
    return json_pack("{s:s, s:o, s:o, s:o, s:o, s:o}", "kind", table->result_kind, "exits",
                     number(memo->exits), "lookups", number(memo->results), "new",
                     number(memo->new_results), "compared", number(memo->compared), "conflicts",
                     number(memo->conflicts));
}

static json_t *table_value(const struct profile *profile, const struct table *table)
{
    struct table_outcome outcome = table_outcome(table);
    json_t *steps = json_array();

    for (size_t i = 0; i < table->steps.count; i++)
        json_array_append_new(steps, step_value(table, i));
    return json_pack(
        "{s:s, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "name", table->name,
        "internal", table->internal, "lookups", number(outcome.lookups), "old", number(outcome.old),
        "new", number(outcome.fresh), "unplaced", number(table->unplaced), "entries",
        number(table->entries), "capacity", number_if(table->capacity, table->capacity), "steps",
        steps, "unread", number_if(*table->result_kind, table->memo.unread), "answers",
        answers_value(table), "cache", table->internal ? json_null() : cache_value(profile, table));
}

static json_t *change_value(const struct change *change)
{
    bool judged = isfinite(change->margin);

    return json_pack("{s:o, s:o, s:I, s:o, s:o}", "base", number(change->base.amount), "now",
                     number(change->now.amount), "change",
                     (json_int_t)change->now.amount - (json_int_t)change->base.amount, "margin",
                     judged ? number(llround(fmin(change->margin, 0x1p62))) : json_null(),
                     "significant", judged ? json_boolean(change->significant) : json_null());
}

static void print_comparison(struct json_writer *writer, const struct report_request *request)
{
    const struct comparison *comparison = request->comparison;

    print_member(writer, "base", summary_value(comparison->base));
    print_member(writer, "change", change_value(&comparison->whole));
    open_array(writer, "changes");
    for (size_t i = 0; i < rows_to_show(request, comparison->rows.count, SIZE_MAX); i++) {
        const struct comparison_row *row = &comparison->rows.items[i];

        print_item(writer,
                   json_pack("{s:o, s:s, s:o, s:o, s:o, s:o}", "function",
                             number_if(row->function, row->function), "label", row->label, "own",
                             change_value(&row->own), "total", change_value(&row->total),
                             "base_calls", calls_value(row->base_calls), "calls",
                             calls_value(row->calls)));
    }
    close_array(writer);
}

static json_t *gate_value(const struct gate *gate)
{
    static const char *const kinds[] = {
        [REGRESSION_SHARE] = "share", [REGRESSION_AMOUNT] = "amount", [REGRESSION_CALLS] = "calls"};
    json_t *regressions = json_array();

    vector_each (found, &gate->regressions)
        json_array_append_new(
            regressions, json_pack("{s:o, s:s, s:s, s:b, s:f, s:f}", "function",
                                   number_if(found->row, found->row ? found->row->function : 0),
                                   "label", regression_label(found), "kind", kinds[found->kind],
                                   "total", found->total, "base", found->base, "now", found->now));
    return json_pack("{s:f, s:o, s:o, s:o, s:o}", "percent", gate->percent, "base_runs",
                     number(gate->base_runs), "runs", number(gate->runs), "resolution",
                     isnan(gate->resolution) ? json_null() : json_real(gate->resolution),
                     "regressions", regressions);
}

static bool write_json(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;
    struct json_writer writer = {.out = out};

    (void)error;
    fprintf(out, "{\n\"version\": %d", JSON_VERSION);
    print_member(&writer, "unit", json_string(unit_name(profile->metric.unit)));
    if (!metric_is_time(&profile->metric))
        print_member(&writer, "metric", metric_value(&profile->metric));
    print_member(&writer, "summary", summary_value(profile));
    print_graph(&writer, request);
    open_array(&writer, "threads");
    for (size_t id = 1; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];

        if (thread->tid || *thread->name)
            print_item(&writer, thread_value(profile, thread));
    }
    close_array(&writer);
    open_array(&writer, "tables");
    vector_each (table, &profile->tables)
        print_item(&writer, table_value(profile, table));
    close_array(&writer);
    if (request->comparison)
        print_comparison(&writer, request);
    if (request->gate)
        print_member(&writer, "gate", gate_value(request->gate));
    fputs("\n}\n", out);
    return true;
}

const struct report json_report = {"json", "the whole profile, for programs",
                                   REPORT_THREADS | REPORT_COMPARES | REPORT_LIMITS, write_json};
