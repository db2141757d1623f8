/* Mercury's statistics of a memo table, for --table's functions and the daemon's own tables. */
#include <sys/param.h>

#include "analyzer/model/moment.h"
#include "analyzer/report/text/grid.h"

static void add_outcome(struct grid *grid, struct table_outcome outcome)
{
    grid_add(grid, "%s", format_count(outcome.lookups).text);
    grid_add(grid, "%s", format_count(outcome.old).text);
    grid_add(grid, "%.2f%%", percent_of(outcome.old, outcome.lookups));
    grid_add(grid, "%s", format_count(outcome.fresh).text);
    grid_add(grid, "%.2f%%", percent_of(outcome.fresh, outcome.lookups));
}

static void print_steps(const struct report_request *request, FILE *out, const struct table *table)
{
    static const struct column columns[] = {
        {"", COLUMN_LEFT | COLUMN_SHRINKS, 0},
        {"LOOKUPS", 0, 0},
        {"OLD CALLS", 0, 0},
        {"%", 0, 0},
        {"NEW CALLS", 0, 0},
        {"%", 0, 0},
    };
    CLEANUP(grid_deinit) struct grid grid;

    grid_init(&grid, columns, COUNT_OF(columns), STYLE_PLAIN);
    grid_add(&grid, "  table");
    add_outcome(&grid, table_outcome(table));
    for (size_t i = 0; i < table->steps.count && !(table->internal && table->steps.count == 1);
         i++) {
        const struct trace_table_step *step = &table->steps.items[i];

        grid_add(&grid, "  step %zu%s%s", i + 1, *step->name ? ": " : "", step->name);
        add_outcome(&grid, step_outcome(table, i));
    }
    grid_print(&grid, request, out);
}

static void print_hash_measures(const struct report_request *request, FILE *out,
                                const struct intern_statistics *figures)
{
    print_prose(request, out, STYLE_PLAIN,
                "  Allocations: %s. Key compares: %s for duplicates, %s for new keys.",
                format_count(figures->allocations).text,
                format_count(figures->duplicate_compares).text,
                format_count(figures->new_compares).text);
    print_prose(request, out, STYLE_PLAIN, "  Resizes: %s, with %s old and %s new entries.",
                format_count(figures->resizes).text, format_count(figures->resize_old_entries).text,
                format_count(figures->resize_new_entries).text);
}

static void print_verdict(const struct report_request *request, FILE *out,
                          const struct table *table)
{
    struct table_outcome outcome = table_outcome(table);
    const char *bound = table->unplaced ? "at least " : "";

    vector_each (step, &table->steps) {
        if (step->by_address)
            print_prose(request, out, STYLE_PLAIN,
                        "  %s is a pointer, compared by address and not by what it points to.",
                        *step->name ? step->name : "An argument");
    }
    if (table->unplaced)
        print_prose(
            request, out, STYLE_WARNING,
            "  The table was full at %s entries: %s lookups (%.2f%%) are neither old nor new.",
            format_count(table->capacity).text, format_count(table->unplaced).text,
            percent_of(table->unplaced, outcome.lookups));
    if (table->recordings > 1)
        print_prose(request, out, STYLE_PLAIN,
                    "  Summed over %s recordings, each of which began with an empty table.",
                    format_count(table->recordings).text);
    if (!table->internal)
        print_prose(request, out, STYLE_BOLD,
                    "  A cache would save %s%s of %s calls (%.2f%%), and would need %s%s %s.",
                    bound, format_count(outcome.old).text, format_count(outcome.lookups).text,
                    percent_of(outcome.old, outcome.lookups), bound,
                    format_count(table->entries).text, table->entries == 1 ? "entry" : "entries");
}

static void print_table(const struct report_request *request, FILE *out, const struct table *table)
{
    const struct summary *summary = &request->profile->summary;

    print_prose(request, out, STYLE_BOLD, "%s%s", table->name,
                table->internal ? " (the daemon's own)" : "");
    if (table->since != summary->start || table->until + SECOND / 10 < summary->end)
        print_prose(request, out, STYLE_FAINT, "  Over the %s from %s, between two stored figures.",
                    format_duration(table->until - MIN(table->since, table->until)).text,
                    format_clock(table->since).text);
    if (!table_outcome(table).lookups) {
        fputs("  No lookups.\n\n", out);
        return;
    }
    print_steps(request, out, table);
    vector_each (step, &table->steps) {
        if (table->hashed && table->steps.count > 1)
            print_prose(request, out, STYLE_PLAIN, "  Step %zu:", step - table->steps.items + 1);
        if (table->hashed)
            print_hash_measures(request, out, &step->statistics);
    }
    print_verdict(request, out, table);
    fputc('\n', out);
}

static int compare_tables(const void *left, const void *right, void *context)
{
    const struct table *first = left, *second = right;
    bool by_name = *(const enum sort_key *)context == SORT_NAME;

    return COMPARE(first->internal, second->internal) ?:
           (by_name ? 0 : COMPARE(table_outcome(second).lookups, table_outcome(first).lookups)) ?:
           strcmp(first->name, second->name);
}

static bool write_tables(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;
    size_t count = profile->tables.count, shown = rows_to_show(request, count, SIZE_MAX);
    enum sort_key key = request->sort;

    if (!count)
        return fail(error, "cannot write tables: no table statistics were stored in that time; "
                           "record with kiri-sampled --table FUNCTION/N");

    AUTO_FREE struct table *tables = allocate(count, sizeof(*tables));
    memcpy(tables, profile->tables.items, count * sizeof(*tables));
    qsort_r(tables, count, sizeof(*tables), compare_tables, &key);
    print_summary(request, out, profile, "");
    if (profile->summary.narrowed)
        print_prose(
            request, out, STYLE_WARNING,
            "! Tables are kept for the whole recording: only --from and --to select from them.");
    for (size_t i = 0; i < shown; i++)
        print_table(request, out, &tables[i]);
    print_omitted(request, out, count - shown, "table");
    if (tables[0].internal)
        print_prose(request, out, STYLE_FAINT,
                    "To see whether a cache would pay for a function of yours, record with "
                    "kiri-sampled --table FUNCTION/N.");
    return true;
}

const struct report tables_report = {"tables", "whether memoising a function would pay",
                                     REPORT_LIMITS | REPORT_WARNS, write_tables};
