/* The table of Erlang/OTP's eprof: own time and calls by function, the hottest last. */
#include <inttypes.h>

#include "analyzer/report/text/grid.h"
#include "analyzer/report/text/sections.h"

struct figures {
    struct call_count calls;
    uint64_t amount; /* as printed, in the plain unit */
    double amount_per_call;
};

static struct figures figures_of(const struct profile *profile, const struct graph_row *row)
{
    uint64_t unit = plain_unit(profile);
    struct figures figures = {row->calls, divide_rounded(row->own.amount, unit), 0};

    /* One of many passes may take less than the microsecond that TIME resolves. */
    double all_passes = profile->passes > 1
                            ? (double)row->own.amount * (double)profile->passes / (double)unit
                            : (double)figures.amount;
    if (row->calls_in_passes)
        figures.amount_per_call = all_passes / (double)row->calls_in_passes;
    return figures;
}

static void add_row(struct grid *grid, const char *label, struct figures figures,
                    const char *percent)
{
    grid_add(grid, "%s", label);
    if (figures.calls.known)
        grid_add(grid, "%" PRIu64, figures.calls.count);
    else
        grid_add(grid, ABSENT);
    grid_add(grid, "%s", percent);
    grid_add(grid, "%" PRIu64, figures.amount);
    if (calls_are_exact(figures.calls))
        grid_add(grid, "%.2f", figures.amount_per_call);
    else
        grid_add(grid, ABSENT);
}

static void keep_rows_with_figures(struct graph *graph)
{
    size_t count = 0;

    vector_each (row, &graph->rows) {
        if (!weight_is_empty(&row->own) || row->calls.count)
            graph->rows.items[count++] = *row;
    }
    graph->rows.count = count;
}

static void print_table(const struct report_request *request, FILE *out, uint32_t root)
{
    const struct profile *profile = request->profile;
    AUTO_FREE char *per_call_title = format_string("%s / CALLS", plain_unit_title(profile));
    const struct column columns[] = {
        {"FUNCTION", COLUMN_NAME, 8},
        {"CALLS", 0, 5},
        {"%", 0, 7},
        {unit_words(profile->metric.unit)->title, 0, 4},
        {per_call_title, COLUMN_BRACKETED, 10},
    };
    CLEANUP(graph_deinit) struct graph graph;
    CLEANUP(grid_deinit) struct grid grid;

    graph_init_rows(&graph, profile, root);
    keep_rows_with_figures(&graph);
    graph_sort(&graph, request->sort);
    grid_init(&grid, columns, COUNT_OF(columns), STYLE_PLAIN);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        grid_add(&grid, "%.*s", (int)columns[i].width, "----------");

    size_t shown = rows_to_show(request, graph.rows.count, SIZE_MAX);
    for (size_t i = 0; i < shown; i++) {
        const struct graph_row *row =
            &graph.rows.items[request->sort == SORT_NAME ? i : shown - 1 - i];
        AUTO_FREE char *percent =
            format_string("%.2f", percent_of(row->own.amount, graph.weight.amount));

        add_row(&grid, row->label, figures_of(profile, row), percent);
    }

    struct figures total = {.calls = graph.calls};
    vector_each (row, &graph.rows)
        total.amount += figures_of(profile, row).amount;
    if (total.calls.count)
        total.amount_per_call = (double)total.amount / (double)total.calls.count;
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        grid_add_rule(&grid);
    add_row(&grid, "Total:", total, "100.00%");
    grid_print(&grid, request, out);
}

static bool write_eprof(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;
    CLEANUP(sections_deinit) struct sections sections;

    (void)error;
    sections_init(&sections, profile, request->sort);
    for (size_t i = 0; i < sections.roots.count; i++) {
        uint32_t root =
            sections.roots.items[request->sort == SORT_NAME ? i : sections.roots.count - 1 - i];

        if (root)
            fprintf(out, "\n****** Process %s    -- %.2f %% of profiled %s *** \n",
                    node_function(profile, root)->label,
                    percent_of(profile->nodes.items[root].total->amount,
                               profile_weight(profile)->amount),
                    profile->metric.noun);
        print_table(request, out, root);
    }
    return true;
}

const struct report eprof_report = {"eprof", "time and calls by function, as Erlang's eprof",
                                    REPORT_REAL_FUNCTIONS | REPORT_SHORT_NAMES | REPORT_LIMITS,
                                    write_eprof};
