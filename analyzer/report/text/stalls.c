/* The longest unbroken stretches that a thread spent under one function. */
#include <sys/param.h>

#include "analyzer/report/delay_texts.h"
#include "analyzer/report/text/grid.h"

enum {
    DEFAULT_ROWS = 15,
    IDLE_ROWS = 5,
    DETAILED_ROWS = 3,
};

static void add_row(struct grid *grid, const struct profile *profile, const struct stall *stall)
{
    struct stall_range range = stall_range(stall, profile->summary.origin);

    grid_add(grid, "%s", format_duration(stall->until - stall->since).text);
    grid_add(grid, "%s", stall->usual ? format_duration(stall->usual).text : ABSENT);
    grid_add(grid, "%s", format_amount(profile, stall->running).text);
    grid_add(grid, "%s", format_amount(profile, stall->waiting).text);
    grid_add(grid, "%s", format_clock(stall->since).text);
    grid_add(grid, "%s %u", stall->thread_name, stall->tid);
    grid_add(grid, "%s", stall->host);
    grid_add(grid, "%s", profile->functions.items[stall->trail.functions[0]].label);
    grid_add(grid, "--from %s --to %s", range.from, range.to);
}

static void print_rows(const struct report_request *request, FILE *out, const struct stall *first,
                       size_t count, size_t by_default)
{
    const struct profile *profile = request->profile;
    const struct column columns[] = {
        {"LENGTH", 0, 0},
        {"USUAL", COLUMN_OPTIONAL, 0},
        {"RUNNING", COLUMN_OPTIONAL, 0},
        {"WAITING", profile->has_waiting ? COLUMN_OPTIONAL : COLUMN_HIDDEN, 0},
        {"START", COLUMN_LEFT | COLUMN_OPTIONAL, 0},
        {"THREAD", COLUMN_LEFT | COLUMN_SHRINKS, 0},
        {"HOST", profile->summary.host_count > 1 ? COLUMN_LEFT | COLUMN_SHRINKS : COLUMN_HIDDEN, 0},
        {"FUNCTION", COLUMN_NAME, 0},
        {"SELECT WITH", COLUMN_LEFT, 0},
    };
    size_t shown = rows_to_show(request, count, by_default);
    CLEANUP(grid_deinit) struct grid grid;

    grid_init(&grid, columns, COUNT_OF(columns), STYLE_BOLD);
    for (size_t i = 0; i < shown; i++)
        add_row(&grid, profile, &first[i]);
    grid_print(&grid, request, out);
    print_omitted(request, out, count - shown, "stall");
}

static void print_details(const struct report_request *request, FILE *out,
                          const struct stall *stall)
{
    AUTO_FREE char *trail = trail_text(request->profile, &stall->trail);

    print_prose(request, out, STYLE_PLAIN, "- %s in %s",
                format_duration(stall->until - stall->since).text, trail);
}

static bool write_stalls(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;
    const struct stall *stalls = profile->delays.stalls.items;
    size_t count = profile->delays.stalls.count, busy = 0;

    if (!metric_is_time(&profile->metric))
        return fail(error, "cannot write stalls: they are time; leave out --metric");
    if (profile->summary.imported_inputs == profile->summary.input_count)
        return fail(error, "cannot write stalls: they need the times of samples, which only a "
                           "trace from kiri-sampled has");
    while (busy < count && !stalls[busy].is_idle)
        busy++;

    print_summary(request, out, profile, "");
    print_prose(
        request, out, STYLE_BOLD,
        busy ? "Unbroken stretches under one function, by how far they exceed its usual one:"
             : "No stalls: only functions that hold a whole loop stayed on a stack for long.");
    if (busy) {
        print_rows(request, out, stalls, busy, DEFAULT_ROWS);
        fputc('\n', out);
    }
    for (size_t i = 0; i < rows_to_show(request, busy, DETAILED_ROWS); i++)
        print_details(request, out, &stalls[i]);
    if (busy < count) {
        fputc('\n', out);
        print_prose(request, out, STYLE_BOLD,
                    "Mostly in a poll, on a condition or for a child, so perhaps idle:");
        print_rows(request, out, stalls + busy, count - busy, IDLE_ROWS);
    }
    fputc('\n', out);
    print_prose(request, out, STYLE_FAINT, STALLS_CAVEAT "%s",
                profile->summary.features & TRACE_WALL
                    ? ""
                    : " Without kiri-sampled --wall, a stall that waits is not seen.");
    return true;
}

const struct report stalls_report = {
    "stalls", "the longest stretches of one thread under one function",
    REPORT_STALLS | REPORT_SHORT_NAMES | REPORT_LIMITS | REPORT_WARNS, write_stalls};
