#include "analyzer/report/text/waits.h"

#include <sys/param.h>

#include "analyzer/report/delay_texts.h"
#include "analyzer/report/text/grid.h"

enum {
    LEADING_ROWS = 5,
    CONTENDED_ROWS = 20,
    OTHER_ROWS = 8,
    DETAILED_ROWS = 5,
    DETAILS_OF_A_ROW = 3,
};

struct rows {
    const struct wait_row *first;
    size_t count;
};

static struct rows rows_of_kind(const struct profile *profile, enum wait_kind kind)
{
    struct rows rows = {0};

    vector_each (row, &profile->delays.waits) {
        if (row->kind == kind && !rows.count++)
            rows.first = row;
    }
    return rows;
}

static void add_row(struct grid *grid, const struct profile *profile, const struct wait_row *row)
{
    AUTO_FREE char *locks = locks_text(row), *wakers = wakers_text(profile, row);

    grid_add(grid, "%s", format_amount(profile, row->time).text);
    grid_add(grid, "%.1f%%", percent_of(row->time, profile_weight(profile)->amount));
    grid_add(grid, "%s", row->count ? format_count(row->count).text : ABSENT);
    grid_add(grid, "%s", row->longest ? format_duration(row->longest).text : ABSENT);
    grid_add(grid, "%s", *wait_row_reason(row) ? wait_row_reason(row) : ABSENT);
    grid_add(grid, "%s", profile->functions.items[row->group].label);
    grid_add(grid, "%s", profile->functions.items[row->function].label);
    grid_add(grid, "%s", *locks ? locks : ABSENT);
    grid_add(grid, "%s", *wakers ? wakers : ABSENT);
}

static void print_rows(const struct report_request *request, FILE *out, struct rows rows)
{
    bool has_locks = false, has_wakers = false;

    for (size_t i = 0; i < rows.count; i++) {
        has_locks |= rows.first[i].locks.count != 0;
        vector_each (waker, &rows.first[i].wakers)
            has_wakers |= waker->function != 0;
    }

    const struct column columns[] = {
        {"WAITED", 0, 0},
        {"SHARE", COLUMN_OPTIONAL, 0},
        {"COUNT", COLUMN_OPTIONAL, 0},
        {"LONGEST", COLUMN_OPTIONAL, 0},
        {"REASON", COLUMN_LEFT, 0},
        {"GROUP", COLUMN_LEFT | COLUMN_SHRINKS | (rows.first->group ? 0 : COLUMN_HIDDEN), 0},
        {"FUNCTION", COLUMN_NAME, 0},
        {"LOCK", COLUMN_LEFT | COLUMN_SHRINKS | (has_locks ? 0 : COLUMN_HIDDEN), 0},
        {"WOKEN BY", COLUMN_NAME | (has_wakers ? 0 : COLUMN_HIDDEN), 0},
    };
    CLEANUP(grid_deinit) struct grid grid;

    grid_init(&grid, columns, COUNT_OF(columns), STYLE_BOLD);
    for (size_t i = 0; i < rows.count; i++)
        add_row(&grid, request->profile, &rows.first[i]);
    grid_print(&grid, request, out);
}

/* Shows at most `limit` rows, and returns how many more there are. */
static size_t print_kind(const struct report_request *request, FILE *out, enum wait_kind kind,
                         size_t limit)
{
    const struct profile *profile = request->profile;
    struct rows rows = rows_of_kind(profile, kind);
    uint64_t time = profile->delays.time_by_kind[kind];
    bool is_known = kind != WAIT_CONTENDED || (profile->summary.features & TRACE_REASONS);
    const char *title = is_known ? wait_kind_title(kind) : "Blocked";

    if (!rows.count) {
        print_prose(request, out, STYLE_BOLD, "%s: none.", title);
        return 0;
    }
    print_prose(request, out, STYLE_BOLD, "%s: %s, %s of the threads' time:", title,
                format_duration(time).text,
                format_share(time, profile_weight(profile)->amount).text);
    print_rows(request, out, (struct rows){rows.first, MIN(rows.count, limit)});
    return rows.count - MIN(rows.count, limit);
}

void print_leading_waits(const struct report_request *request, FILE *out)
{
    const struct profile *profile = request->profile;

    if (!profile->has_waiting || !(profile->summary.features & TRACE_REASONS))
        return;
    print_kind(request, out, WAIT_CONTENDED, LEADING_ROWS);
    print_prose(request, out, STYLE_FAINT,
                "Apart from that, %s waiting for a CPU and %s idle. See -f waits and -f stalls.",
                format_amount(profile, profile->delays.time_by_kind[WAIT_RUNNABLE]).text,
                format_amount(profile, profile->delays.time_by_kind[WAIT_IDLE]).text);
    fputc('\n', out);
}

static void print_details(const struct report_request *request, FILE *out,
                          const struct wait_row *row)
{
    const struct profile *profile = request->profile;
    CLEANUP(sentence_list_deinit)
    sentence_list details = wait_details(profile, row, request->limit ?: DETAILS_OF_A_ROW);

    fputc('\n', out);
    print_prose(request, out, STYLE_BOLD,
                "%s, %s%s%s:", profile->functions.items[row->function].label, wait_row_reason(row),
                *wait_row_reason(row) ? ", " : "", format_duration(row->time).text);
    vector_each (sentence, &details)
        print_prose(request, out, STYLE_PLAIN, "- %s", *sentence);
}

static bool write_waits(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;

    if (!profile->has_waiting)
        return fail(error, "cannot write waits: %s",
                    !metric_is_time(&profile->metric)        ? "they are time; leave out --metric"
                    : profile->summary.features & TRACE_WALL ? "--time cpu leaves them out"
                                                             : "they were not recorded; use "
                                                               "kiri-sampled --wall");
    print_summary(request, out, profile, "");
    if (!(profile->summary.features & TRACE_REASONS))
        print_prose(
            request, out, STYLE_WARNING,
            "! An earlier release recorded this, with no reasons, counts, locks or wakers.");
    for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++) {
        size_t limit = request->limit ?: kind == WAIT_CONTENDED ? CONTENDED_ROWS : OTHER_ROWS;

        fputs(kind ? "\n" : "", out);
        print_omitted(request, out, print_kind(request, out, kind, limit), "row");
    }

    struct rows contended = rows_of_kind(profile, WAIT_CONTENDED);
    for (size_t i = 0; i < rows_to_show(request, contended.count, DETAILED_ROWS); i++)
        print_details(request, out, &contended.first[i]);
    return true;
}

const struct report waits_report = {
    "waits", "why threads waited, on which lock, and who woke them",
    REPORT_WAITS | REPORT_SHORT_NAMES | REPORT_LIMITS | REPORT_WARNS, write_waits};
