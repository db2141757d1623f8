/* What was recorded, how good it is, and the hottest functions. */
#include "analyzer/report/text/changes.h"
#include "analyzer/report/text/grid.h"
#include "analyzer/report/text/sections.h"

enum {
    DEFAULT_ROWS = 25
};

static const double HOT_PERCENT = 5, IDLE_PERCENT = 25;

static const char *mark_of(const struct function *function)
{
    if (!function->coverage.counted)
        return "";
    return function->coverage.inlined || function->coverage.partial ? "+" : "";
}

static void add_calls(struct grid *grid, const struct profile *profile, const struct graph_row *row)
{
    const struct function *function = &profile->functions.items[row->function];
    double time;

    if (!row->calls.known && function->coverage.inlined && !function->body_time)
        grid_add(grid, "inlined");
    else
        grid_add(grid, "%s%s", format_calls(row->calls).text, mark_of(function));
    if (time_per_call(profile, row, &time))
        grid_add(grid, "%.*f", time < (double)MICROSECOND ? 4 : 2, time / MICROSECOND);
    else
        grid_add(grid, ABSENT);
}

static void add_row(struct grid *grid, const struct report_request *request,
                    const struct graph_row *row, const struct weight *judged)
{
    const struct profile *profile = request->profile;
    const struct weight *whole = profile_weight(profile);
    struct interval interval = share_interval(judged, whole);
    double own = percent_of(row->own.time, whole->time);

    grid_add(grid, "%.1f%%", own);
    grid_style(grid, 1, own >= HOT_PERCENT ? STYLE_WORSE : STYLE_PLAIN);
    grid_add(grid, "%.1f%%", percent_of(row->total.time, whole->time));
    if (interval.known)
        grid_add(grid, "%.1f-%.1f", interval.low, interval.high);
    else
        grid_add(grid, ABSENT);
    grid_style(grid, 1, STYLE_FAINT);
    grid_add(grid, "%s", format_time(profile, judged->time).text);
    grid_add(grid, "%s", format_time(profile, judged->waiting).text);
    add_calls(grid, profile, row);
    grid_add(grid, "%s", row->label);
}

/* Groups have no time of their own, so they get a table by total time. */
static void print_groups(const struct report_request *request, FILE *out)
{
    const struct profile *profile = request->profile;
    const struct column columns[] = {
        {"TOTAL", 0, 0},
        {"TIME", 0, 0},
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
        const struct weight *total = &profile->nodes.items[groups.roots.items[i]].total;

        grid_add(&grid, "%.1f%%", percent_of(total->time, profile_weight(profile)->time));
        grid_add(&grid, "%s", format_duration(total->time).text);
        grid_add(&grid, "%s", format_time(profile, total->waiting).text);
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

    if (!(summary->features & TRACE_WALL) && !summary->narrowed && summary->process_count == 1 &&
        !summary->lost && summary->duration >= SECOND &&
        percent_of(summary->recorded.time, summary->duration) < IDLE_PERCENT)
        print_prose(request, out, STYLE_FAINT,
                    "It was off the CPU for most of the recording; kiri-sampled --wall shows where "
                    "it waits.");
}

static bool write_top(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;
    bool by_total = request->sort == SORT_TOTAL, marked = false;
    unsigned calls_trait = profile->has_calls ? 0 : COLUMN_HIDDEN;
    const struct column columns[] = {
        {"OWN", 0, 0},
        {"TOTAL", 0, 0},
        {by_total ? "TOTAL 95%" : "OWN 95%", COLUMN_OPTIONAL, 0},
        {!profile->timed ? "SAMPLES"
         : by_total      ? "TOTAL TIME"
                         : "OWN TIME",
         COLUMN_OPTIONAL, 0},
        {"WAITING", profile->has_waiting ? 0 : COLUMN_HIDDEN, 0},
        {"CALLS", calls_trait, 0},
        {"uS/CALLS", calls_trait, 0},
        {"FUNCTION", COLUMN_LEFT | COLUMN_SHRINKS, 0},
    };

    (void)error;
    if (request->comparison) {
        print_changes(request, out);
        return true;
    }
    print_summary(request, out, profile, "");
    print_groups(request, out);

    CLEANUP(graph_deinit) struct graph graph;
    CLEANUP(grid_deinit) struct grid grid;
    size_t listed = 0, limit = rows_to_show(request, SIZE_MAX, DEFAULT_ROWS);
    graph_init(&graph, profile, 0);
    graph_sort(&graph, request->sort);
    grid_init(&grid, columns, COUNT_OF(columns), STYLE_BOLD);
    vector_each (row, &graph.rows) {
        const struct function *function = &profile->functions.items[row->function];

        if (function->role == ROLE_GROUP || listed++ >= limit)
            continue;
        add_row(&grid, request, row, by_total ? &row->total : &row->own);
        marked |= *mark_of(function) != '\0';
    }
    if (listed)
        grid_print(&grid, request, out);
    print_omitted(request, out, listed > limit ? listed - limit : 0, "function");
    if (marked)
        print_prose(request, out, STYLE_FAINT, "+ There were more calls, inlined or not counted.");
    suggest_wall_time(request, out);
    return true;
}

const struct report top_report = {"top", "the recording's quality and its hottest functions",
                                  REPORT_COMPARES | REPORT_LIMITS | REPORT_WARNS, write_top};
