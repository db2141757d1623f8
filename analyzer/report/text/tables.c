/* Mercury's statistics of a memo table, for --table's functions and the daemon's own tables. */
#include <sys/param.h>

#include "analyzer/model/moment.h"
#include "analyzer/report/text/cache_advice.h"
#include "analyzer/report/text/grid.h"

static void add_outcome(struct grid *grid, struct table_outcome outcome, const char *kind)
{
    grid_add(grid, "%s", format_count(outcome.lookups).text);
    grid_add(grid, "%s", format_count(outcome.old).text);
    grid_add(grid, "%.2f%%", percent_of(outcome.old, outcome.lookups));
    grid_add(grid, "%s", format_count(outcome.fresh).text);
    grid_add(grid, "%.2f%%", percent_of(outcome.fresh, outcome.lookups));
    grid_add(grid, "%s", kind);
}

static void print_steps(const struct report_request *request, FILE *out, const struct table *table)
{
    const struct column columns[] = {
        {"", COLUMN_LEFT | COLUMN_SHRINKS, 0},
        {"LOOKUPS", 0, 0},
        {"OLD CALLS", 0, 0},
        {"%", 0, 0},
        {"NEW CALLS", 0, 0},
        {"%", 0, 0},
        {"COMPARED AS", COLUMN_LEFT | (*table->result_kind ? 0 : COLUMN_HIDDEN), 0},
    };
    const struct trace_memo *memo = &table->memo;
    CLEANUP(grid_deinit) struct grid grid;

    grid_init(&grid, columns, COUNT_OF(columns), STYLE_PLAIN);
    grid_add(&grid, "  table");
    add_outcome(&grid, table_outcome(table), "");
    for (size_t i = 0; i < table->steps.count && !(table->internal && table->steps.count == 1);
         i++) {
        const struct trace_table_step *step = &table->steps.items[i];

        grid_add(&grid, "  step %zu%s%s", i + 1, *step->name ? ": " : "", step->name);
        add_outcome(&grid, step_outcome(table, i), step->kind);
    }
    if (memo->results) {
        uint64_t fresh = MIN(memo->new_results, memo->results);

        grid_add(&grid, "  answers");
        add_outcome(&grid, (struct table_outcome){memo->results, memo->results - fresh, fresh},
                    table->result_kind);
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

static void print_table(const struct report_request *request, FILE *out, const struct table *table)
{
    const struct summary *summary = &request->profile->summary;

    print_prose(request, out, STYLE_BOLD, "%s", table->name);
    if (table->since != summary->start || table->until + SECOND / 10 < summary->end)
        print_prose(request, out, STYLE_FAINT, "  Over the %s from %s, between two stored figures.",
                    format_duration(table->until - MIN(table->since, table->until)).text,
                    format_clock(table->since).text);
    if (!table_outcome(table).lookups && !table->memo.unread) {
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
    if (!table->internal)
        print_cache_advice(request, out, table);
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
    size_t count = profile->tables.count, mine = 0;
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
    while (mine < count && !tables[mine].internal)
        mine++;

    size_t shown = rows_to_show(request, count, mine ?: count);
    for (size_t i = 0; i < shown; i++) {
        if (i == mine)
            print_prose(request, out, STYLE_BOLD,
                        "The profiler's own hash tables, which say nothing of your program:");
        fputs(i == mine ? "\n" : "", out);
        print_table(request, out, &tables[i]);
    }
    if (shown == mine && mine < count)
        print_prose(request, out, STYLE_FAINT, "--limit 0 adds the profiler's own hash tables.");
    else
        print_omitted(request, out, count - shown, "table");
    if (tables[0].internal)
        print_prose(request, out, STYLE_FAINT,
                    "To see whether a cache would pay for a function of yours, record with "
                    "kiri-sampled --table FUNCTION/N.");
    return true;
}

const struct report tables_report = {"tables", "whether memoising a function would pay",
                                     REPORT_REAL_FUNCTIONS | REPORT_LIMITS | REPORT_WARNS,
                                     write_tables};
