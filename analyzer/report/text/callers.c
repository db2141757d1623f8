/* Each function between its callers and its callees, as plain text. */
#include <sys/param.h>

#include "analyzer/report/text/grid.h"

/* Shares below which the defaults leave out a function, of the whole; and a call, of its function.
 */
static const double FUNCTION_PERCENT = 1, CALL_PERCENT = 1;

enum direction {
    CALLERS,
    CALLEES,
};

struct neighbours {
    const struct report_request *request;
    struct grid grid;
    VECTOR(const struct graph_edge *) edges[2]; /* by function, and the heaviest first */
    size_t *firsts[2];                          /* by function: an index there, plus one */
};

static uint32_t centre_of(const struct graph_edge *edge, enum direction direction)
{
    return direction == CALLERS ? edge->callee : edge->caller;
}

static int compare_edges(const void *left, const void *right, void *context)
{
    const struct graph_edge *first = *(const struct graph_edge *const *)left;
    const struct graph_edge *second = *(const struct graph_edge *const *)right;
    enum direction direction = *(const enum direction *)context;

    return COMPARE(centre_of(first, direction), centre_of(second, direction)) ?:
           COMPARE(second->on_stack, first->on_stack)                         ?:
           COMPARE(second->calls.count, first->calls.count)                   ?: COMPARE(first, second);
}

static void index_edges(struct neighbours *neighbours, const struct graph *graph,
                        enum direction direction)
{
    size_t *firsts = allocate(neighbours->request->profile->functions.count, sizeof(*firsts));

    vector_each (edge, &graph->edges)
        vector_push(&neighbours->edges[direction], edge);

    const struct graph_edge **edges = neighbours->edges[direction].items;
    if (edges)
        qsort_r(edges, graph->edges.count, sizeof(void *), compare_edges, &direction);
    for (size_t i = edges ? graph->edges.count : 0; i; i--)
        firsts[centre_of(edges[i - 1], direction)] = i;
    neighbours->firsts[direction] = firsts;
}

static void add_figures(struct neighbours *neighbours, uint64_t total, uint64_t own,
                        struct call_count calls)
{
    const struct profile *profile = neighbours->request->profile;

    grid_add(&neighbours->grid, "%.1f%%", percent_of(total, profile_weight(profile)->amount));
    grid_add(&neighbours->grid, "%.1f%%", percent_of(own, profile_weight(profile)->amount));
    grid_add(&neighbours->grid, "%s", format_amount(profile, total).text);
    grid_add(&neighbours->grid, "%s%s", format_calls(calls).text,
             calls.known && calls.partial ? "+" : "");
}

static bool is_minor(const struct neighbours *neighbours, const struct graph_row *row,
                     const struct graph_edge *edge)
{
    return neighbours->request->limit != SIZE_MAX && !edge->calls.count &&
           percent_of(edge->on_stack, row->total.amount) < CALL_PERCENT;
}

static void add_blanks(struct grid *grid, size_t count)
{
    while (count--)
        grid_add(grid, "%s", "");
}

static void add_neighbours(struct neighbours *neighbours, const struct graph_row *row,
                           enum direction direction)
{
    const struct profile *profile = neighbours->request->profile;
    const char *arrow = direction == CALLERS ? "from" : "to";
    size_t first = neighbours->firsts[direction][row->function], minor = 0;

    for (size_t i = first - 1; first && i < neighbours->edges[direction].count; i++) {
        const struct graph_edge *edge = neighbours->edges[direction].items[i];
        uint32_t other = centre_of(edge, !direction);

        if (centre_of(edge, direction) != row->function)
            break;
        if (is_minor(neighbours, row, edge)) {
            minor++;
            continue;
        }

        struct call_count calls = edge->calls;
        calls.partial = profile->functions.items[edge->callee].coverage.partial;
        add_figures(neighbours, edge->on_stack, edge->own.amount, calls);
        grid_add(&neighbours->grid, "%s", arrow);
        grid_add(&neighbours->grid, "  %s",
                 other ? profile->functions.items[other].label : "[no caller]");
    }
    if (!minor)
        return;
    add_blanks(&neighbours->grid, 4);
    grid_add(&neighbours->grid, "%s", arrow);
    grid_add(&neighbours->grid, "  [%s smaller]", format_count(minor).text);
    grid_style(&neighbours->grid, 2, STYLE_FAINT);
}

static void add_paragraph(struct neighbours *neighbours, const struct graph_row *row)
{
    struct grid *grid = &neighbours->grid;
    struct call_count calls = row->calls;

    calls.partial |= neighbours->request->profile->functions.items[row->function].coverage.inlined;
    add_blanks(grid, grid->columns.count);
    add_neighbours(neighbours, row, CALLERS);
    add_figures(neighbours, row->total.amount, row->own.amount, calls);
    add_blanks(grid, 1);
    grid_add(grid, "%s", row->label);
    grid_style(grid, grid->columns.count, STYLE_BOLD);
    add_neighbours(neighbours, row, CALLEES);
}

static bool write_callers(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;
    AUTO_FREE char *amount_title =
        format_string("TOTAL %s", unit_words(profile->metric.unit)->title);
    const struct column columns[] = {
        {"TOTAL", 0, 0},
        {"OWN", 0, 0},
        {amount_title, COLUMN_OPTIONAL, 0},
        {"CALLS", profile->has_calls ? 0 : COLUMN_HIDDEN, 0},
        {"", 0, 0},
        {"FUNCTION", COLUMN_NAME, 0},
    };
    struct neighbours neighbours = {.request = request};
    CLEANUP(graph_deinit) struct graph graph;
    size_t limit = rows_to_show(request, SIZE_MAX, SIZE_MAX), shown = 0, omitted = 0;

    (void)error;
    print_summary(request, out, profile, "");
    graph_init(&graph, profile, 0);
    graph_sort(&graph, request->sort);
    index_edges(&neighbours, &graph, CALLERS);
    index_edges(&neighbours, &graph, CALLEES);
    grid_init(&neighbours.grid, columns, COUNT_OF(columns), STYLE_BOLD);
    vector_each (row, &graph.rows) {
        bool is_small = !request->limit && !profile->has_focus && !row->calls.count &&
                        percent_of(row->total.amount, graph.weight.amount) < FUNCTION_PERCENT;

        if (profile->has_focus && !profile->functions.items[row->function].focused)
            continue;
        if (is_small || shown == limit) {
            omitted++;
            continue;
        }
        shown++;
        add_paragraph(&neighbours, row);
    }
    if (shown)
        grid_print(&neighbours.grid, request, out);
    else if (profile->has_focus && graph.rows.count)
        print_prose(request, out, STYLE_PLAIN,
                    "The functions of --focus are hidden by --mine, --cost-centre or --no-inline.");
    print_omitted(request, out, omitted, "function");
    grid_deinit(&neighbours.grid);
    for (size_t i = 0; i < COUNT_OF(neighbours.edges); i++) {
        vector_deinit(&neighbours.edges[i]);
        free(neighbours.firsts[i]);
    }
    return true;
}

const struct report callers_report = {"callers", "each function with its callers and callees",
                                      REPORT_SHORT_NAMES | REPORT_LIMITS | REPORT_WARNS,
                                      write_callers};
