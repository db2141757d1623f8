/* Calls by module and function, both descending, as users of Erlang/OTP's cprof know them. */
#include <inttypes.h>
#include <sys/param.h>

#include "analyzer/report/name_width.h"
#include "analyzer/report/text/sections.h"
#include "analyzer/report/text/terminal.h"
#include "analyzer/report/text_width.h"

enum {
    NAMES_A_REASON = 3,
    NAME_WIDTH = 60,
};

struct listed {
    const struct function *function;
    uint32_t module;
    struct call_count calls;
    bool shown;
};

struct module {
    const char *name;
    uint64_t calls;
};

struct listing {
    bool by_name;
    struct intern_table module_ids;
    VECTOR(struct module) modules;
    VECTOR(struct listed) functions;
};

static void list_function(struct listing *listing, const struct function *function,
                          struct call_count calls, bool shown)
{
    uint32_t id = intern_string(&listing->module_ids, function->module, NULL);

    vector_resize(&listing->modules, intern_count(&listing->module_ids));
    listing->modules.items[id].name = *function->module ? function->module : "[no module]";
    listing->modules.items[id].calls += calls.count;
    vector_push(&listing->functions, (struct listed){function, id, calls, shown});
}

static int compare_listed(const void *left, const void *right, void *context)
{
    const struct listing *listing = context;
    const struct listed *first = left, *second = right;
    const struct module *first_module = &listing->modules.items[first->module];
    const struct module *second_module = &listing->modules.items[second->module];
    int module_calls = listing->by_name ? 0 : COMPARE(second_module->calls, first_module->calls);
    int calls = listing->by_name ? 0 : COMPARE(second->calls.count, first->calls.count);

    return module_calls ?: strcmp(first_module->name, second_module->name) ?: calls ?:
           COMPARE(first->function, second->function);
}

/* Shortens the name, never the figure. */
static void print_line(const struct report_request *request, FILE *out, enum style style,
                       const char *opening, const char *name, const char *rest)
{
    size_t taken = strlen(opening) + text_width(rest), width = report_width(request);
    AUTO_FREE char *fitted = name_fitted(name, width ? MAX(width, taken + width / 2) - taken : 0);

    print_prose(request, out, style, "%s%s%s", opening, fitted, rest);
}

static void print_function(const struct report_request *request, FILE *out,
                           const struct listed *listed)
{
    const struct function *function = listed->function;
    const struct coverage *coverage = &function->coverage;
    bool partial = listed->calls.partial;
    const char *refusal = partial ? coverage->refusal : "";
    AUTO_FREE char *name = format_string("%s%s", function->short_name, function->qualifier);
    AUTO_FREE char *rest = format_string(
        ": %" PRIu64 "%s%s%s%s%s", listed->calls.count,
        coverage->inlined ? " (and inlined calls, not counted)" : "",
        partial ? " (partly counted" : "", *refusal ? ": " : "", refusal, partial ? ")" : "");

    print_line(request, out, STYLE_PLAIN, "  ", name, rest);
}

static void print_listing(const struct report_request *request, FILE *out, struct listing *listing)
{
    uint32_t current = UINT32_MAX;

    if (listing->functions.count)
        qsort_r(listing->functions.items, listing->functions.count, sizeof(struct listed),
                compare_listed, listing);
    vector_each (listed, &listing->functions) {
        const struct module *module = &listing->modules.items[listed->module];

        if (!listed->shown)
            continue;
        if (listed->module != current) {
            AUTO_FREE char *rest = format_string(" (%" PRIu64 " calls) ---", module->calls);

            print_line(request, out, STYLE_BOLD, "--- ", module->name, rest);
        }
        current = listed->module;
        if (listed->function->role == ROLE_CODE)
            print_function(request, out, listed);
    }
}

static void print_section(const struct report_request *request, FILE *out, uint32_t root)
{
    const struct profile *profile = request->profile;
    struct listing listing = {.by_name = request->sort == SORT_NAME};
    size_t limit = rows_to_show(request, SIZE_MAX, SIZE_MAX);
    CLEANUP(graph_deinit) struct graph graph;

    graph_init_rows(&graph, profile, root);
    graph_sort(&graph, request->sort ? request->sort : SORT_CALLS);
    vector_each (row, &graph.rows) {
        if (row->calls.count)
            list_function(&listing, &profile->functions.items[row->function], row->calls,
                          listing.functions.count < limit);
    }
    print_listing(request, out, &listing);
    if (!listing.functions.count)
        fputs(graph.calls.known ? "No counted function was called.\n" : "No call was counted.\n",
              out);
    intern_deinit(&listing.module_ids);
    vector_deinit(&listing.modules);
    vector_deinit(&listing.functions);
}

/* Why a function has no count, or NULL if it has one or was not asked for. */
static const char *reason_of(const struct function *function)
{
    const struct coverage *coverage = &function->coverage;

    if (function->was_called)
        return NULL;
    if (*coverage->refusal)
        return coverage->refusal;
    if (coverage->counted && coverage->partial)
        return "ran only in a trace that did not count it";
    return coverage->counted && coverage->inlined ? "inlined calls; there were no others" : NULL;
}

/* By reason, and then the hottest first. */
static int compare_uncounted(const void *left, const void *right)
{
    const struct function *first = *(const struct function *const *)left;
    const struct function *second = *(const struct function *const *)right;

    return strcmp(reason_of(first), reason_of(second)) ?: COMPARE(second->body_amount, first->body_amount) ?: COMPARE(first, second);
}

static void print_reason(const struct report_request *request, FILE *out,
                         const struct function *const *functions, size_t count)
{
    VECTOR(char) names = {0};

    for (size_t i = 0; i < MIN(count, NAMES_A_REASON); i++) {
        AUTO_FREE char *name = text_fitted(functions[i]->label, NAME_WIDTH);

        vector_append(&names, ", ", i ? strlen(", ") : 0);
        vector_append(&names, name, strlen(name));
    }
    vector_push(&names, '\0');
    fputc('\n', out);
    print_prose(request, out, STYLE_FAINT, "Not counted (%s): %s function%s%s %s",
                reason_of(*functions), format_count(count).text, plural(count),
                count > NAMES_A_REASON ? ", such as" : ":", names.items);
    vector_deinit(&names);
}

/* One paragraph a reason. Left out, these functions would read as never called. */
static void print_uncounted(const struct report_request *request, FILE *out)
{
    VECTOR(const struct function *) uncounted = {0};
    bool shortened = false;

    vector_each (function, &request->profile->functions) {
        if (function->role == ROLE_CODE && reason_of(function))
            vector_push(&uncounted, function);
    }
    vector_sort(&uncounted, compare_uncounted);
    for (size_t first = 0, end = 1; end <= uncounted.count; end++) {
        if (end < uncounted.count &&
            strcmp(reason_of(uncounted.items[end]), reason_of(uncounted.items[first])) == 0)
            continue;
        print_reason(request, out, uncounted.items + first, end - first);
        shortened |= end - first > NAMES_A_REASON;
        first = end;
    }
    if (shortened) {
        fputc('\n', out);
        print_prose(request, out, STYLE_FAINT, "--format json names them all.");
    }
    vector_deinit(&uncounted);
}

static bool write_cprof(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;
    CLEANUP(sections_deinit) struct sections sections;

    (void)error;
    sections_init(&sections, profile, request->sort);
    vector_each (root, &sections.roots) {
        if (*root)
            print_line(request, out, STYLE_BOLD, "****** Process ",
                       node_function(profile, *root)->label, "");
        print_section(request, out, *root);
    }
    if (!request->limit || request->limit == SIZE_MAX)
        print_uncounted(request, out);
    return true;
}

const struct report cprof_report = {
    "cprof", "calls by module and function, as Erlang's cprof",
    REPORT_REAL_FUNCTIONS | REPORT_CALLS | REPORT_SHORT_NAMES | REPORT_LIMITS, write_cprof};
