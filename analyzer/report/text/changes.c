#include "analyzer/report/text/changes.h"

#include <math.h>

#include "analyzer/report/text/grid.h"

enum {
    DEFAULT_ROWS = 25
};

static const char *sign_of(double difference)
{
    return difference < 0 ? "-" : difference > 0 ? "+" : "";
}

static struct quantity format_size_of(const struct profile *profile, double amount)
{
    return isfinite(amount) ? format_amount(profile, llround(fmin(fabs(amount), 0x1p62)))
                            : (struct quantity){ABSENT};
}

static enum style style_of(const struct change *change)
{
    if (!change->significant)
        return STYLE_FAINT;
    return change->difference > 0 ? STYLE_WORSE : STYLE_BETTER;
}

void print_mismatches(const struct report_request *request, FILE *out)
{
    const struct profile *profile = request->profile;
    const struct comparison *comparison = request->comparison;

    if (profile->has_waiting != comparison->base->has_waiting)
        print_prose(request, out, STYLE_WARNING,
                    "! Only one side holds waiting time; compare them with --time cpu.");
    if (in_nanoseconds(profile) &&
        (profile->summary.features ^ comparison->base->summary.features) &
            (TRACE_CALLS | TRACE_CALLERS | TRACE_PROBED))
        print_prose(request, out, STYLE_WARNING,
                    "! The two were recorded with different --calls, --callers or --table, which "
                    "take time themselves.");
}

static void print_verdict(const struct report_request *request, FILE *out)
{
    const struct profile *profile = request->profile;
    const struct comparison *comparison = request->comparison;
    const struct change *whole = &comparison->whole;
    AUTO_FREE char *relative =
        whole->base.amount
            ? format_string(" (%+.1f%%)", 100 * whole->difference / (double)whole->base.amount)
            : copy_string("");
    bool is_even = whole->significant && !comparison->shares_changed;

    print_prose(request, out, whole->significant && !is_even ? style_of(whole) : STYLE_PLAIN,
                "In all: %s before, %s now: %s%s%s, %s.",
                format_amount(profile, whole->base.amount).text,
                format_amount(profile, whole->now.amount).text, sign_of(whole->difference),
                format_size_of(profile, whole->difference).text, relative,
                !isfinite(whole->margin) ? "with unknown sampling error"
                : is_even                ? "in every function alike"
                : whole->significant     ? "beyond sampling error"
                                         : "within sampling error");
    if (is_even)
        print_prose(
            request, out, STYLE_WARNING,
            "! No function's share changed. Runs of different length%s would look just like this.",
            metric_is_time(&profile->metric) ? ", or a busier machine," : "");
    print_mismatches(request, out);
    fputc('\n', out);
}

static void add_row(struct grid *grid, const struct report_request *request,
                    const struct comparison_row *row)
{
    const struct profile *profile = request->profile;
    const struct change *change = request->sort == SORT_TOTAL ? &row->total : &row->own;
    double calls = (double)row->calls.count - (double)row->base_calls.count;

    grid_add(grid, "%s", change->significant ? "" : isfinite(change->margin) ? "~" : "?");
    grid_add(grid, "%s%s", sign_of(change->difference),
             format_size_of(profile, change->difference).text);
    grid_style(grid, 2, style_of(change));
    grid_add(grid, "%s", format_amount(profile, change->base.amount).text);
    grid_add(grid, "%s", format_amount(profile, change->now.amount).text);
    grid_add(grid, "%s", format_size_of(profile, change->margin).text);
    if (calls_are_exact(row->calls) && calls_are_exact(row->base_calls))
        grid_add(grid, "%s%s", sign_of(calls),
                 format_count(calls < 0 ? row->base_calls.count - row->calls.count
                                        : row->calls.count - row->base_calls.count)
                     .text);
    else
        grid_add(grid, ABSENT);
    grid_add(grid, "%s%s", format_calls(row->calls).text,
             row->calls.known && row->calls.partial ? "+" : "");
    grid_add(grid, "%s", row->label);
}

void print_changes(const struct report_request *request, FILE *out)
{
    const struct comparison *comparison = request->comparison;
    bool has_calls = request->profile->has_calls && comparison->base->has_calls;
    const struct column columns[] = {
        {"", 0, 1},
        {request->sort == SORT_TOTAL ? "TOTAL CHANGE" : "OWN CHANGE", 0, 0},
        {"BEFORE", COLUMN_OPTIONAL, 0},
        {"NOW", COLUMN_OPTIONAL, 0},
        {"MARGIN", COLUMN_OPTIONAL, 0},
        {"CALLS CHANGE", has_calls ? 0 : COLUMN_HIDDEN, 0},
        {"CALLS NOW", has_calls ? COLUMN_OPTIONAL : COLUMN_HIDDEN, 0},
        {"FUNCTION", COLUMN_NAME, 0},
    };
    size_t shown = rows_to_show(request, comparison->rows.count, DEFAULT_ROWS);
    CLEANUP(grid_deinit) struct grid grid;

    print_summary(request, out, comparison->base, "Before: ");
    print_summary(request, out, request->profile, "Now: ");
    print_verdict(request, out);
    grid_init(&grid, columns, COUNT_OF(columns), STYLE_BOLD);
    for (size_t i = 0; i < shown; i++)
        add_row(&grid, request, &comparison->rows.items[i]);
    grid_print(&grid, request, out);
    print_omitted(request, out, comparison->rows.count - shown, "function");
    print_prose(request, out, STYLE_FAINT, "%s",
                isfinite(comparison->whole.margin)
                    ? "~ Within sampling error, at 95% confidence for all rows together."
                : request->profile->metric.unit == UNIT_UNKNOWN
                    ? "? The sampling error is unknown. " UNKNOWN_COUNTS
                : in_nanoseconds(request->profile)
                    ? "? Folded times do not say how many samples were taken."
                    : "? Folded amounts do not say how many samples were taken.");
}
