/* The source of the hot functions, mine first, with the weight of each line. */
#include <sys/param.h>

#include "analyzer/model/views/line_sums.h"
#include "analyzer/report/name_width.h"
#include "analyzer/report/text/grid.h"
#include "analyzer/report/text/source_file.h"

enum {
    DEFAULT_FUNCTIONS = 10,
    CONTEXT_LINES = 3,
    ROOMY_WIDTH = 110, /* a narrower terminal needs all its room for the text */
};

static const double HOT_PERCENT = 1, HOT_LINE_PERCENT = 5;

struct listing {
    const struct report_request *request;
    struct grid grid;
    struct source_file file;
    uint64_t printed; /* the last line so far */
};

static int compare_by_function(const void *left, const void *right)
{
    const struct line_key *first = left, *second = right;

    return COMPARE(first->function, second->function) ?: compare_line_places(left, right);
}

static void add_share(struct listing *listing, uint64_t amount)
{
    uint64_t whole = profile_weight(listing->request->profile)->amount;

    grid_add(&listing->grid, "%s", amount ? format_share(amount, whole).text : "");
    if (percent_of(amount, whole) >= HOT_LINE_PERCENT)
        grid_style(&listing->grid, 1, STYLE_WORSE);
}

static void add_row(struct listing *listing, const struct line_sum *line, const char *number,
                    const char *text)
{
    add_share(listing, line->own);
    add_share(listing, line->total);
    grid_add(&listing->grid, "%s",
             line->total ? profile_format_amount(listing->request->profile, line->total).text : "");
    grid_add(&listing->grid, "%s", number);
    grid_style(&listing->grid, 1, STYLE_FAINT);
    grid_add(&listing->grid, "%s", text);
}

static void add_line(struct listing *listing, const struct line_sum *line)
{
    AUTO_FREE char *text = source_file_line(&listing->file, line->key.number);
    AUTO_FREE char *number = format_string("%u", line->key.number);

    if (listing->file.path && listing->printed && line->key.number > listing->printed + 1)
        add_row(listing, &(struct line_sum){0}, "...", "");
    add_row(listing, line, number, text ?: "");
    listing->printed = line->key.number;
}

/* Those of the lines from `first` to `last` that the file has, and that are not printed yet. */
static void add_context(struct listing *listing, uint64_t first, uint64_t last)
{
    for (uint64_t number = MAX(first, listing->printed + 1);
         number <= MIN(last, listing->file.lines.count); number++)
        add_line(listing, &(struct line_sum){.key.number = number});
}

/* The lines of one function in one file. */
static void print_file(const struct report_request *request, FILE *out,
                       const struct function *function, const struct line_sum *lines, size_t count)
{
    AUTO_FREE char *amount_title =
        format_string("TOTAL %s", unit_words(request->profile->metric.unit)->title);
    const struct column columns[] = {
        {"OWN", 0, 6},
        {"TOTAL", 0, 6},
        {amount_title, request->width && request->width < ROOMY_WIDTH ? COLUMN_HIDDEN : 0, 0},
        {"LINE", 0, 0},
        {"TEXT", COLUMN_LEFT | COLUMN_SHRINKS | COLUMN_CUTS_END, 0}};
    struct listing listing = {.request = request};
    uint32_t heading = strcmp(function->file, lines->key.file) == 0 ? function->line : 0;

    source_file_read(&listing.file, request, lines->key.file);
    print_prose(request, out, STYLE_FAINT, "%s%s", listing.file.path ?: lines->key.file,
                listing.file.path ? ""
                                  : " cannot be read; --source-root DIR says where it is now.");
    source_file_warn_if_stale(&listing.file, request, out);
    grid_init(&listing.grid, columns, COUNT_OF(columns), STYLE_BOLD);
    if (heading && heading < lines->key.number)
        add_context(&listing, heading, heading);
    for (size_t i = 0; i < count; i++) {
        uint64_t number = lines[i].key.number, first = number - MIN(number, CONTEXT_LINES);
        uint64_t next = i + 1 < count ? lines[i + 1].key.number : UINT64_MAX;

        add_context(&listing, heading <= number ? MAX(first, heading) : first, number - 1);
        add_line(&listing, &lines[i]);
        add_context(&listing, number + 1,
                    MIN(number + (i + 1 < count ? CONTEXT_LINES : 1), next - 1));
    }
    grid_print(&listing.grid, request, out);
    grid_deinit(&listing.grid);
    source_file_deinit(&listing.file);
}

static void print_function(const struct report_request *request, FILE *out,
                           const struct graph_row *row, const struct line_sum *lines,
                           const struct line_sum *end)
{
    const struct profile *profile = request->profile;
    AUTO_FREE char *name = name_fitted(row->label, report_width(request));

    print_prose(request, out, STYLE_BOLD, "%s", name);
    for (const struct line_sum *next; lines < end && lines->key.function == row->function;
         lines = next) {
        next = lines + 1;
        while (next < end && next->key.function == row->function &&
               next->key.file == lines->key.file)
            next++;
        if (lines->key.file)
            print_file(request, out, &profile->functions.items[row->function], lines, next - lines);
        else
            print_prose(request, out, STYLE_FAINT, "%s in all has no line.",
                        format_share(lines->total, profile_weight(profile)->amount).text);
    }
    fputc('\n', out);
}

static bool is_wanted(const struct report_request *request, const struct graph_row *row,
                      bool has_lines)
{
    const struct profile *profile = request->profile;
    const struct function *function = &profile->functions.items[row->function];
    const struct weight *judged = request->sort == SORT_TOTAL ? &row->total : &row->own;
    double share = percent_of(judged->amount, profile_weight(profile)->amount);

    if (profile->has_focus)
        return function->focused;
    return (has_lines || function->origin == ORIGIN_MINE) &&
           (request->limit || share >= HOT_PERCENT);
}

/* Of my functions if they are known, as few would rebuild a library for its lines. */
static uint64_t lineless_amount(const struct profile *profile, const line_sums *lines,
                                const bool *has_lines)
{
    uint64_t amount = 0;

    vector_each (charge, &profile->charges) {
        if (profile->functions.items[charge->function].origin == ORIGIN_MINE &&
            !has_lines[charge->function])
            amount += charge->weight.amount;
    }
    return profile->charges.count && has_any_of_mine(profile) ? amount
                                                              : amount_without_line(profile, lines);
}

static bool write_source(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;
    line_sums lines = sum_lines(profile);
    AUTO_FREE const struct line_sum **unlisted =
        allocate(profile->functions.count, sizeof(*unlisted));
    AUTO_FREE bool *has_lines = allocate(profile->functions.count, sizeof(*has_lines));
    size_t listed = 0, limit = rows_to_show(request, SIZE_MAX, DEFAULT_FUNCTIONS);

    (void)error;
    print_summary(request, out, profile, "");
    vector_sort(&lines, compare_by_function);
    vector_each (line, &lines) {
        unlisted[line->key.function] = unlisted[line->key.function] ?: line;
        has_lines[line->key.function] |= line->key.file != NULL;
    }
    for (int pass = !profile->charges.count; pass < 2; pass++) {
        CLEANUP(graph_deinit) struct graph graph;

        graph_init_rows(&graph, profile, 0);
        if (pass == 0)
            graph_keep_charges(&graph, profile);
        graph_sort(&graph, request->sort);
        vector_each (row, &graph.rows) {
            if (!unlisted[row->function] || !is_wanted(request, row, has_lines[row->function]))
                continue;
            if (listed++ < limit)
                print_function(request, out, row, unlisted[row->function],
                               lines.items + lines.count);
            unlisted[row->function] = NULL;
        }
    }
    print_omitted(request, out, listed - MIN(listed, limit), "function");
    print_lineless(request, out, lineless_amount(profile, &lines, has_lines));
    vector_deinit(&lines);
    return true;
}

const struct report source_report = {"source", "the source of the hot functions, with time by line",
                                     REPORT_LINES | REPORT_CHARGES | REPORT_SHORT_NAMES |
                                         REPORT_LIMITS | REPORT_WARNS,
                                     write_source};
