/* The analysis file of Erlang/OTP's fprof: callers and callees, as terms for file:consult/1. */
#include <inttypes.h>
#include <sys/param.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "analyzer/model/names/names.h"
#include "analyzer/report/report.h"
#include "analyzer/report/text/sections.h"
#include "analyzer/report/text_width.h"

#define COLUMN_TITLES                                                                              \
    "%                                               CNT       ACC       OWN        \n"

enum {
    MAX_ATOM_CHARACTERS = 255,
    HASH_CHARACTERS = 19, /* "..." and 16 digits */
    NAME_WIDTH = 44,
};

/* Functions keep the profile's ids. 0 is `undefined`, and the id past the last is `suspend`. */
struct entry {
    uint32_t subject; /* the function of its paragraph */
    uint32_t function;
    uint64_t count, accumulated, own;
};

typedef VECTOR(struct entry) entry_list;

struct fprof {
    const struct report_request *request;
    FILE *out;
    uint32_t suspend;
    char **terms; /* by function */
};

/* Atoms have a limit, so the end of a long name gives way to a hash of the whole. */
static char *bounded_atom(const char *text)
{
    size_t characters = 0, kept_bytes = 0;

    for (size_t i = 0; text[i]; i++) {
        if ((text[i] & 0xc0) != 0x80 && characters++ == MAX_ATOM_CHARACTERS - HASH_CHARACTERS)
            kept_bytes = i;
    }
    if (characters <= MAX_ATOM_CHARACTERS)
        return erlang_atom(text);

    AUTO_FREE char *shortened = format_string("%.*s...%016" PRIx64, (int)kept_bytes, text,
                                              (uint64_t)XXH3_64bits(text, strlen(text)));
    return erlang_atom(shortened);
}

static char *term_of(const struct function *function)
{
    if (is_marker(function, TRACE_GARBAGE_COLLECTION))
        return copy_string("garbage_collect");
    if (function->kind == TRACE_MARKER && function->role == ROLE_CODE)
        return bounded_atom(function->label);

    int arity = 0;
    AUTO_FREE char *name = function->kind == TRACE_BEAM ? split_arity(function->name, &arity)
                                                        : copy_string(function->name);
    AUTO_FREE char *module = format_string("%s%s", function->module, function->qualifier);
    AUTO_FREE char *module_atom = bounded_atom(*module ? module : "unknown");
    AUTO_FREE char *name_atom = bounded_atom(function->role == ROLE_MODULE ? "_" : name);
    return format_string("{%s,%s,%d}", module_atom, name_atom, MAX(arity, 0));
}

/* Milliseconds, or else the metric's own unit. */
static struct quantity format_figure(const struct fprof *fprof, uint64_t amount)
{
    uint64_t microseconds = divide_rounded(amount, MICROSECOND);
    bool timed = in_nanoseconds(fprof->request->profile);
    struct quantity result;

    snprintf(result.text, sizeof(result.text), "%" PRIu64 ".%03" PRIu64,
             timed ? microseconds / 1000 : amount, timed ? microseconds % 1000 : 0);
    return result;
}

static void print_row(const struct fprof *fprof, const char *opening, const char *term,
                      const struct entry *entry, const char *accumulated, const char *closing)
{
    size_t width = text_width(term) + strlen(",");

    fprintf(fprof->out, "%s%s,%*s%4" PRIu64 ",%9s,%9s%s\n", opening, term,
            (int)(NAME_WIDTH - MIN(width, NAME_WIDTH)), "", entry->count,
            accumulated ? accumulated : format_figure(fprof, entry->accumulated).text,
            format_figure(fprof, entry->own).text, closing);
}

static int compare_entries(const void *left, const void *right, void *context)
{
    const struct entry *first = left, *second = right;
    enum sort_key key = *(const enum sort_key *)context;
    int accumulated = COMPARE(second->accumulated, first->accumulated);
    int own = COMPARE(second->own, first->own), count = COMPARE(second->count, first->count);
    int name = COMPARE(first->function, second->function);
    int chosen = key == SORT_OWN ? own : key == SORT_CALLS ? count : key == SORT_NAME ? name : 0;

    return COMPARE(first->subject, second->subject) ?: chosen ?: accumulated ?: count ?: name;
}

static void sort_entries(entry_list *entries, enum sort_key key)
{
    if (entries->count)
        qsort_r(entries->items, entries->count, sizeof(struct entry), compare_entries, &key);
}

/* Prints the entries of one paragraph from a sorted list. */
static void print_list(const struct fprof *fprof, const entry_list *entries, uint32_t subject,
                       bool callers)
{
    size_t first = 0, end = entries->count;

    while (first < end) {
        size_t middle = first + (end - first) / 2;

        if (entries->items[middle].subject < subject)
            first = middle + 1;
        else
            end = middle;
    }
    while (end < entries->count && entries->items[end].subject == subject)
        end++;
    if (first == end)
        fputs(callers ? "{[ ],\n" : " [ ]}.\n", fprof->out);
    for (size_t i = first; i < end; i++)
        print_row(fprof,
                  i > first ? "  {"
                  : callers ? "{[{"
                            : " [{",
                  fprof->terms[entries->items[i].function], &entries->items[i], NULL,
                  i + 1 < end ? "},      "
                  : callers   ? "}],     "
                              : "}]}.    ");
}

struct paragraphs {
    entry_list subjects, callers, callees;
};

static void add_edge(struct paragraphs *paragraphs, struct entry call)
{
    vector_push(&paragraphs->callees, call);
    vector_push(&paragraphs->callers, (struct entry){call.function, call.subject, call.count,
                                                     call.accumulated, call.own});
}

/* A wait is a call of `suspend`, which takes time without owning any. */
static void gather(struct paragraphs *paragraphs, const struct graph *graph, uint32_t suspend)
{
    vector_each (row, &graph->rows) {
        vector_push(&paragraphs->subjects,
                    (struct entry){0, row->function, row->calls.count, row->total.amount,
                                   row->own.amount - row->own.waiting});
        if (row->own.waiting)
            add_edge(paragraphs, (struct entry){row->function, suspend, 0, row->own.waiting, 0});
    }
    vector_each (edge, &graph->edges)
        add_edge(paragraphs,
                 (struct entry){edge->caller, edge->callee, edge->calls.count, edge->total.amount,
                                edge->own.amount - edge->own.waiting});
    if (graph->weight.waiting)
        vector_push(&paragraphs->subjects, (struct entry){0, suspend, 0, graph->weight.waiting, 0});
}

static void print_process(const struct fprof *fprof, const struct graph *graph, const char *name)
{
    AUTO_FREE char *string = quote(name, '"');

    fputs("\n" COLUMN_TITLES, fprof->out);
    print_row(fprof, "[{ ", string,
              &(struct entry){.count = graph->calls.count,
                              .own = graph->weight.amount - graph->weight.waiting},
              "undefined", "}].   %%");
    fputc('\n', fprof->out);
}

static void print_section(const struct fprof *fprof, uint32_t root)
{
    const struct report_request *request = fprof->request;
    const struct profile *profile = request->profile;
    CLEANUP(graph_deinit) struct graph graph;
    struct paragraphs paragraphs = {0};

    graph_init(&graph, profile, root);
    print_process(fprof, &graph, root ? node_function(profile, root)->label : "all");
    gather(&paragraphs, &graph, fprof->suspend);
    sort_entries(&paragraphs.subjects, request->sort);
    sort_entries(&paragraphs.callers, request->sort);
    sort_entries(&paragraphs.callees, request->sort);
    paragraphs.subjects.count = rows_to_show(request, paragraphs.subjects.count, SIZE_MAX);
    vector_push(&paragraphs.subjects, (struct entry){0});

    vector_each (subject, &paragraphs.subjects) {
        print_list(fprof, &paragraphs.callers, subject->function, true);
        print_row(fprof, " { ", fprof->terms[subject->function], subject, NULL, "},     %");
        print_list(fprof, &paragraphs.callees, subject->function, false);
        fputc('\n', fprof->out);
    }
    vector_deinit(&paragraphs.subjects);
    vector_deinit(&paragraphs.callers);
    vector_deinit(&paragraphs.callees);
}

/* After the options, as Erlang looks for an encoding in the comments of the first two lines. */
static void print_comments(const struct profile *profile, FILE *out)
{
    vector_each (line, &profile->summary.lines)
        fprintf(out, "%%%% %s\n", *line);
    vector_each (warning, &profile->summary.warnings)
        fprintf(out, "%%%% %s\n", *warning);
    if (!in_nanoseconds(profile))
        fprintf(out, "%%%% ACC and OWN are %s, not milliseconds.\n",
                unit_words(profile->metric.unit)->name);
    if (!profile->has_calls)
        fprintf(out, "%%%% CNT is 0 throughout, and means unknown: %s.\n",
                profile->summary.no_calls_reason);
    else
        fprintf(out, "%%%% CNT is also 0 for suspend, and for functions that were not counted.\n%s",
                profile->has_callers
                    ? ""
                    : "%% CNT is exact on a function's own row. The edges were not counted, and "
                      "show 0:\n%% that takes kiri-sampled --callers, and no --cost-centre.\n");
}

static void print_header(const struct fprof *fprof)
{
    const struct profile *profile = fprof->request->profile;
    const struct weight *whole = profile_weight(profile);
    uint64_t duration =
        metric_is_time(&profile->metric) ? profile->summary.duration / profile->passes : 0;
    struct entry totals = {.accumulated = duration ? duration : whole->amount,
                           .own = whole->amount - whole->waiting};

    vector_each (calls, &profile->calls)
        totals.count += calls->caller ? 0 : calls->count;
    fprintf(fprof->out,
            "%%%% Analysis results:\n{  analysis_options,\n [{callers, true},\n  {sort, %s},\n"
            "  {totals, false},\n  {details, true}]}.\n\n",
            fprof->request->sort == SORT_OWN ? "own" : "acc");
    print_comments(profile, fprof->out);
    fputs("\n" COLUMN_TITLES, fprof->out);
    print_row(fprof, "[{ ", "totals", &totals, NULL, "}].  %%%");
    fputc('\n', fprof->out);
}

static bool write_fprof(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;
    AUTO_FREE char **terms = allocate(profile->functions.count + 1, sizeof(*terms));
    struct fprof fprof = {request, out, profile->functions.count, terms};
    CLEANUP(sections_deinit) struct sections sections;

    (void)error;
    terms[0] = copy_string("undefined");
    terms[fprof.suspend] = copy_string("suspend");
    for (uint32_t id = 1; id < fprof.suspend; id++)
        terms[id] = term_of(&profile->functions.items[id]);

    print_header(&fprof);
    sections_init(&sections, profile, request->sort);
    vector_each (root, &sections.roots)
        print_section(&fprof, *root);
    for (uint32_t id = 0; id <= fprof.suspend; id++)
        free(terms[id]);
    return true;
}

const struct report fprof_report = {"fprof", "callers and callees, as Erlang's fprof",
                                    REPORT_REAL_FUNCTIONS | REPORT_LIMITS, write_fprof};
