/* Calls by module and function, both descending, as users of Erlang/OTP's cprof know them. */
#include <inttypes.h>
#include <sys/param.h>

#include "analyzer/report/text/sections.h"
#include "analyzer/report/text/terminal.h"
#include "analyzer/report/text_width.h"

struct listed {
    const struct function *function;
    uint32_t module;
    uint64_t calls;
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

static void list_function(struct listing *listing, const struct function *function, uint64_t calls,
                          bool shown)
{
    uint32_t id = intern_string(&listing->module_ids, function->module, NULL);

    vector_resize(&listing->modules, intern_count(&listing->module_ids));
    listing->modules.items[id].name = *function->module ? function->module : "[no module]";
    listing->modules.items[id].calls += calls;
    vector_push(&listing->functions, (struct listed){function, id, calls, shown});
}

static int compare_listed(const void *left, const void *right, void *context)
{
    const struct listing *listing = context;
    const struct listed *first = left, *second = right;
    const struct module *first_module = &listing->modules.items[first->module];
    const struct module *second_module = &listing->modules.items[second->module];
    int module_calls = listing->by_name ? 0 : COMPARE(second_module->calls, first_module->calls);
    int calls = listing->by_name ? 0 : COMPARE(second->calls, first->calls);

    return module_calls ?: strcmp(first_module->name, second_module->name) ?: calls ?:
           COMPARE(first->function, second->function);
}

/* Shortens the name, never the figure. */
static void print_line(const struct report_request *request, FILE *out, enum style style,
                       const char *opening, const char *name, const char *rest)
{
    size_t taken = strlen(opening) + text_width(rest);
    AUTO_FREE char *fitted = text_fitted(
        name, request->width ? MAX(request->width, taken + request->width / 2) - taken : 0);

    print_prose(request, out, style, "%s%s%s", opening, fitted, rest);
}

static void print_function(const struct report_request *request, FILE *out,
                           const struct listed *listed)
{
    const struct function *function = listed->function;
    const struct coverage *coverage = &function->coverage;
    AUTO_FREE char *name = format_string("%s%s", function->name, function->qualifier);
    AUTO_FREE char *rest =
        format_string(": %" PRIu64 "%s%s%s%s%s", listed->calls,
                      coverage->inlined ? " (and inlined calls, not counted)" : "",
                      coverage->partial ? " (partly counted" : "", *coverage->refusal ? ": " : "",
                      coverage->refusal, coverage->partial ? ")" : "");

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

    graph_init(&graph, profile, root);
    graph_sort(&graph, request->sort ? request->sort : SORT_CALLS);
    vector_each (row, &graph.rows) {
        if (row->calls.count)
            list_function(&listing, &profile->functions.items[row->function], row->calls.count,
                          listing.functions.count < limit);
    }
    print_listing(request, out, &listing);
    if (!listing.functions.count)
        fputs("No counted function was called.\n", out);
    intern_deinit(&listing.module_ids);
    vector_deinit(&listing.modules);
    vector_deinit(&listing.functions);
}

static const char *reason_of(const struct function *function)
{
    return function->coverage.counted ? "inlined calls; there were no others"
                                      : function->coverage.refusal;
}

static int compare_reasons(const void *left, const void *right)
{
    const struct function *first = *(const struct function *const *)left;
    const struct function *second = *(const struct function *const *)right;

    return strcmp(reason_of(first), reason_of(second)) ?: COMPARE(first, second);
}

/* One paragraph a reason. Left out, these functions would read as never called. */
static void print_uncounted(const struct report_request *request, FILE *out)
{
    VECTOR(const struct function *) refused = {0};
    VECTOR(char) names = {0};

    vector_each (function, &request->profile->functions) {
        const struct coverage *coverage = &function->coverage;

        if (coverage->counted ? coverage->inlined && !function->was_called : *coverage->refusal)
            vector_push(&refused, function);
    }
    vector_sort(&refused, compare_reasons);
    vector_each (function, &refused) {
        const char *reason = reason_of(*function);

        vector_append(&names, (*function)->label, strlen((*function)->label));
        if (function + 1 < refused.items + refused.count &&
            strcmp(reason_of(function[1]), reason) == 0) {
            vector_append(&names, ", ", strlen(", "));
            continue;
        }
        vector_push(&names, '\0');
        fputc('\n', out);
        print_prose(request, out, STYLE_FAINT, "Not counted (%s): %s", reason, names.items);
        names.count = 0;
    }
    vector_deinit(&refused);
    vector_deinit(&names);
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

const struct report cprof_report = {"cprof", "calls by module and function, as Erlang's cprof",
                                    REPORT_REAL_FUNCTIONS | REPORT_CALLS | REPORT_LIMITS,
                                    write_cprof};
