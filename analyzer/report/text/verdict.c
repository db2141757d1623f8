#include "analyzer/report/text/verdict.h"

#include <math.h>

#include "analyzer/report/text/changes.h"
#include "analyzer/report/text/grid.h"

enum {
    DEFAULT_ROWS = 25,
    NAMED_FUNCTIONS = 5,
};

static void print_method(const struct report_request *request, FILE *out)
{
    const struct gate *gate = request->gate;
    const char *noun = request->profile->metric.noun;

    print_prose(request, out, STYLE_PLAIN, "Judged %s run%s before and %s now by %s%s%s%s.",
                format_count(gate->base_runs).text, plural(gate->base_runs),
                format_count(gate->runs).text, gate->judges_shares ? "shares" : "",
                gate->judges_shares && gate->judges_amounts ? " and " : "",
                gate->judges_amounts ? noun : "", gate->judges_calls ? " and calls" : "");
    if (!gate->judges_amounts)
        print_prose(request, out, STYLE_FAINT,
                    "A change in all functions alike may be the machine's. To judge %s too, give "
                    "several runs a side.",
                    noun);
    if (isnan(gate->resolution))
        print_prose(request, out, STYLE_WARNING,
                    "! The number of samples is not known, so chance is not allowed for.%s",
                    request->profile->metric.unit == UNIT_UNKNOWN ? " " UNKNOWN_COUNTS : "");
    else if (gate->resolution > gate->percent)
        print_prose(request, out, STYLE_WARNING,
                    "! With so few samples, a rise of up to %.0f%% may pass. Record for longer, or "
                    "at a higher --frequency.",
                    fmin(100, ceil(gate->resolution)));
}

static void add_figure(struct grid *grid, const struct profile *profile, enum regression_kind kind,
                       const char *sign, double figure)
{
    if (kind == REGRESSION_SHARE)
        grid_add(grid, "%s%.1f%%", sign, figure);
    else if (kind == REGRESSION_AMOUNT)
        grid_add(grid, "%s%s", sign, format_amount(profile, llround(figure)).text);
    else
        grid_add(grid, "%s%s", sign, format_count(llround(figure)).text);
}

static void print_regressions(const struct report_request *request, FILE *out)
{
    static const struct column columns[] = {
        {"WHAT", COLUMN_LEFT, 0},
        {"BEFORE", 0, 0},
        {"NOW", 0, 0},
        {"CHANGE", COLUMN_OPTIONAL, 0},
        {"FUNCTION", COLUMN_LEFT | COLUMN_SHRINKS, 0},
    };
    const struct profile *profile = request->profile;
    const struct gate *gate = request->gate;
    size_t shown = rows_to_show(request, gate->regressions.count, DEFAULT_ROWS);
    CLEANUP(grid_deinit) struct grid grid;

    grid_init(&grid, columns, COUNT_OF(columns), STYLE_BOLD);
    for (const struct regression *found = gate->regressions.items;
         found < gate->regressions.items + shown; found++) {
        if (found->kind == REGRESSION_CALLS)
            grid_add(&grid, "calls");
        else
            grid_add(&grid, "%s %s", found->total ? "total" : "own",
                     found->kind == REGRESSION_SHARE ? "share" : profile->metric.noun);
        add_figure(&grid, profile, found->kind, "", found->base);
        add_figure(&grid, profile, found->kind, "", found->now);
        add_figure(&grid, profile, found->kind, "+", found->now - found->base);
        grid_style(&grid, 1, STYLE_WORSE);
        grid_add(&grid, "%s", regression_label(found));
    }
    grid_print(&grid, request, out);
    print_omitted(request, out, gate->regressions.count - shown, "regression");
}

void print_gate(const struct report_request *request, FILE *out)
{
    const struct gate *gate = request->gate;

    print_summary(request, out, request->comparison->base, "Before: ");
    print_summary(request, out, request->profile, "Now: ");
    print_method(request, out);
    print_mismatches(request, out);
    fputc('\n', out);
    if (gate->regressions.count) {
        print_prose(request, out, STYLE_WORSE, "Regressions of more than %g%%:", gate->percent);
        print_regressions(request, out);
    } else {
        print_prose(request, out, STYLE_BOLD, "No regression of more than %g%%.", gate->percent);
    }
}

char *describe_regressions(const struct gate *gate)
{
    CLEANUP(intern_deinit) struct intern_table labels = {0};
    char *text = format_string("regression of more than %g%% in", gate->percent);

    vector_each (regression, &gate->regressions) {
        bool added;
        uint32_t index = intern_string(&labels, regression_label(regression), &added);

        if (added && index <= NAMED_FUNCTIONS) {
            AUTO_FREE char *earlier = text;

            text =
                format_string("%s%s %s", earlier, index ? "," : "",
                              index < NAMED_FUNCTIONS ? regression_label(regression) : "and more");
        }
    }
    return text;
}
