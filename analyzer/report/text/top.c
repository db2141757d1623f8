/* What was recorded, how good it is, and the hottest functions. */
#include <math.h>

#include "analyzer/report/text/changes.h"
#include "analyzer/report/text/grid.h"
#include "analyzer/report/text/lead.h"
#include "analyzer/report/text/sections.h"
#include "analyzer/report/text/verdict.h"
#include "analyzer/report/text/waits.h"

enum {
    DEFAULT_ROWS = 25,
    ROWS_OF_MEMORY = 5,
    ROWS_OF_EACH = 15, /* where there are two tables */
};

static const double HOT_PERCENT = 5, IDLE_PERCENT = 25;

/* If charging moves less than this, one table says it all. */
static const double MOVED_PERCENT = 2;

static const char *mark_of(const struct function *function)
{
    if (!function->coverage.counted || (function->coverage.partial && !function->was_called))
        return "";
    return function->coverage.inlined || function->coverage.partial ? "+" : "";
}

static void add_calls(struct grid *grid, const struct profile *profile, const struct graph_row *row)
{
    const struct function *function = &profile->functions.items[row->function];
    double amount, unit = (double)plain_unit(profile);

    if (!function->coverage.counted && function->coverage.inlined && !function->body_amount)
        grid_add(grid, "inlined");
    else
        grid_add(grid, "%s%s", format_calls(row->calls).text, mark_of(function));
    if (amount_per_call(profile, row, &amount))
        grid_add(grid, "%.*f", amount < unit ? 4 : 2, amount / unit);
    else
        grid_add(grid, ABSENT);
}

static void add_row(struct grid *grid, const struct report_request *request,
                    const struct graph_row *row, const struct weight *judged)
{
    const struct profile *profile = request->profile;
    const struct weight *whole = profile_weight(profile);
    struct interval interval = share_interval(profile, judged);
    double own = percent_of(row->own.amount, whole->amount);

    grid_add(grid, "%.1f%%", own);
    grid_style(grid, 1, own >= HOT_PERCENT ? STYLE_WORSE : STYLE_PLAIN);
    grid_add(grid, "%.1f%%", percent_of(row->total.amount, whole->amount));
    if (interval.known)
        grid_add(grid, "%.1f-%.1f", interval.low, interval.high);
    else
        grid_add(grid, ABSENT);
    grid_style(grid, 1, STYLE_FAINT);
    grid_add(grid, "%s", format_amount(profile, judged->amount).text);
    grid_add(grid, "%s", format_amount(profile, judged->waiting).text);
    grid_add(grid, "%s",
             isfinite(judged->count) ? format_count(llround(judged->count)).text : ABSENT);
    add_calls(grid, profile, row);
    grid_add(grid, "%s", row->label);

    bool has_expense = row->charge && row->charge->spent;
    if (has_expense)
        grid_add(grid, "%.0f%%", percent_of(row->charge->spent, row->own.amount));
    else
        grid_add(grid, "%s", "");
    grid_add(grid, "%s",
             !has_expense             ? ""
             : *row->charge->spent_on ? row->charge->spent_on
                                      : "itself");
}

/* Groups have no weight of their own, so they get a table by total. */
static void print_groups(const struct report_request *request, FILE *out)
{
    const struct profile *profile = request->profile;
    const struct column columns[] = {
        {"TOTAL", 0, 0},
        {unit_words(profile->metric.unit)->title, 0, 0},
        {"WAITING", profile->has_waiting ? 0 : COLUMN_HIDDEN, 0},
        {"GROUP", COLUMN_LEFT | COLUMN_SHRINKS, 0},
    };
    CLEANUP(sections_deinit) struct sections groups;
    CLEANUP(grid_deinit) struct grid grid;

    sections_init(&groups, profile, request->sort);
    grid_init(&grid, columns, COUNT_OF(columns), STYLE_BOLD);
    if (!groups.roots.items[0])
        return;

    size_t shown = rows_to_show(request, groups.roots.count, DEFAULT_ROWS);
    for (size_t i = 0; i < shown; i++) {
        const struct weight *total = profile->nodes.items[groups.roots.items[i]].total;

        grid_add(&grid, "%.1f%%", percent_of(total->amount, profile_weight(profile)->amount));
        grid_add(&grid, "%s", profile_format_amount(profile, total->amount).text);
        grid_add(&grid, "%s", format_amount(profile, total->waiting).text);
        grid_add(&grid, "%s", node_function(profile, groups.roots.items[i])->label);
    }
    grid_print(&grid, request, out);
    print_omitted(request, out, groups.roots.count - shown, "group");
    fputc('\n', out);
}

/* CPU time says little about a program that hardly ran. Lost samples may hide that it did. */
static void suggest_wall_time(const struct report_request *request, FILE *out)
{
    const struct summary *summary = &request->profile->summary;

    if (metric_is_time(&request->profile->metric) && !(summary->features & TRACE_WALL) &&
        !summary->narrowed && summary->process_count == 1 && !summary->lost &&
        summary->duration >= SECOND &&
        percent_of(summary->recorded.amount, summary->duration) < IDLE_PERCENT)
        print_prose(request, out, STYLE_FAINT,
                    "It was off the CPU for most of the recording; kiri-sampled --wall shows where "
                    "it waits.");
}

static void suggest_options(const struct report_request *request, FILE *out)
{
    const struct profile *profile = request->profile;

    if (profile->metric.unit == UNIT_UNKNOWN)
        print_prose(request, out, STYLE_FAINT, "There are no intervals. " UNKNOWN_COUNTS);
    vector_each (metric, &profile->summary.metrics) {
        if (metric_is_time(&profile->metric) && !profile_of_metric(request, metric->name) &&
            strcmp(metric->name, TRACE_RESIDENT) != 0)
            print_prose(request, out, STYLE_FAINT, "Also recorded: %s; see --metric %s.",
                        metric->noun, metric->name);
    }
}

static bool charging_matters(const struct profile *profile)
{
    uint64_t moved = 0;

    vector_each (charge, &profile->charges)
        moved += charge->foreign;
    return percent_of(moved, profile_weight(profile)->amount) >= MOVED_PERCENT;
}

struct table_kind {
    bool charged;
    size_t default_rows;
};

/* Returns whether some count is marked. */
static bool print_functions(const struct report_request *request, FILE *out, struct table_kind kind)
{
    const struct profile *profile = request->profile;
    bool by_total = request->sort == SORT_TOTAL, marked = false;
    const char *unit_title = unit_words(profile->metric.unit)->title;
    const char *judged_title = by_total ? "TOTAL " : kind.charged ? "" : "OWN ";
    AUTO_FREE char *interval_title = format_string("%s95%%", judged_title);
    AUTO_FREE char *amount_title = format_string("%s%s", judged_title, unit_title);
    AUTO_FREE char *per_call_title = format_string("%s/CALLS", plain_unit_title(profile));
    unsigned calls_trait = profile->has_calls ? 0 : COLUMN_HIDDEN;
    unsigned expense_trait =
        kind.charged && (metric_is_time(&profile->metric) || charging_matters(profile))
            ? 0
            : COLUMN_HIDDEN;
    const struct column columns[] = {
        {kind.charged ? "CHARGED" : "OWN", 0, 0},
        {"TOTAL", kind.charged && !by_total ? COLUMN_OPTIONAL : 0, 0},
        {interval_title, COLUMN_OPTIONAL, 0},
        {unit_is_measured(profile->metric.unit) ? amount_title : unit_title, COLUMN_OPTIONAL, 0},
        {"WAITING", profile->has_waiting ? 0 : COLUMN_HIDDEN, 0},
        {"COUNT", has_counts(profile) ? COLUMN_OPTIONAL : COLUMN_HIDDEN, 0},
        {"CALLS", calls_trait, 0},
        {per_call_title, calls_trait, 0},
        {"FUNCTION", COLUMN_NAME, 0},
        {"", expense_trait, 0},
        {"SPENT IN", COLUMN_NAME | expense_trait, 0},
    };
    CLEANUP(graph_deinit) struct graph graph;
    CLEANUP(grid_deinit) struct grid grid;
    size_t listed = 0, limit = rows_to_show(request, SIZE_MAX, kind.default_rows);

    graph_init_rows(&graph, profile, 0);
    if (kind.charged)
        graph_keep_charges(&graph, profile);
    graph_sort(&graph, request->sort);
    grid_init(&grid, columns, COUNT_OF(columns), STYLE_BOLD);
    vector_each (row, &graph.rows) {
        const struct function *function = &profile->functions.items[row->function];
        bool only_passes_on =
            kind.charged && weight_is_empty(&row->own) && !by_total && request->sort != SORT_CALLS;

        if (function->role == ROLE_GROUP || only_passes_on || listed++ >= limit)
            continue;
        add_row(&grid, request, row, by_total ? &row->total : &row->own);
        marked |= *mark_of(function) != '\0';
    }
    if (listed)
        grid_print(&grid, request, out);
    print_omitted(request, out, listed > limit ? listed - limit : 0, "function");
    return marked;
}

static bool print_tables(const struct report_request *request, FILE *out)
{
    const struct profile *profile = request->profile;
    bool matters = charging_matters(profile), marked;

    if (profile->only_mine || !matters || !has_any_of_mine(profile)) {
        marked = print_functions(
            request, out,
            (struct table_kind){profile->only_mine && profile->charges.count, DEFAULT_ROWS});
        if (matters && !profile->only_mine)
            print_prose(request, out, STYLE_FAINT, NONE_IS_MINE);
        return marked;
    }
    print_prose(request, out, STYLE_BOLD,
                "Your code, charged with the libraries, runtime and kernel below it:");
    marked = print_functions(request, out, (struct table_kind){true, ROWS_OF_EACH});
    fputc('\n', out);
    print_prose(request, out, STYLE_BOLD, "All code:");
    return print_functions(request, out, (struct table_kind){false, ROWS_OF_EACH}) || marked;
}

static void print_memory(const struct report_request *request, FILE *out)
{
    vector_each (profile, &request->companions) {
        struct report_request narrowed = *request;
        const struct summary *summary = &profile->summary;

        narrowed.profile = profile;
        fputc('\n', out);
        print_prose(request, out, STYLE_BOLD, "%s %s; --metric %s shows more%s",
                    format_size(profile_weight(profile)->amount).text,
                    profile->metric.is_level ? "of that is not freed by the end" : "was allocated",
                    profile->metric.name, profile_weight(profile)->amount ? ":" : ".");
        if (summary->lost)
            print_prose(request, out, STYLE_WARNING,
                        "! That is too low: %s of its samples were lost.",
                        format_count(summary->lost).text);
        print_functions(&narrowed, out,
                        (struct table_kind){has_any_of_mine(profile) && profile->charges.count,
                                            ROWS_OF_MEMORY});
    }
}

static bool write_top(const struct report_request *request, FILE *out, struct error *error)
{
    (void)error;
    if (request->comparison) {
        (request->gate ? print_gate : print_changes)(request, out);
        return true;
    }
    print_summary(request, out, request->profile, "");
    print_leading_waits(request, out);
    print_groups(request, out);
    if (print_tables(request, out))
        print_prose(request, out, STYLE_FAINT, "+ There were more calls, inlined or not counted.");
    print_lead(request, out);
    print_memory(request, out);
    suggest_wall_time(request, out);
    suggest_options(request, out);
    return true;
}

const struct report top_report = {"top", "the recording's quality, your functions and the hottest",
                                  REPORT_CHARGES | REPORT_MEMORY | REPORT_WAITS |
                                      REPORT_SHORT_NAMES | REPORT_COMPARES | REPORT_LIMITS |
                                      REPORT_WARNS,
                                  write_top};
