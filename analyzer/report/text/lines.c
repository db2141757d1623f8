/* The hottest source lines, with their text where the file is at hand. */
#include "analyzer/model/views/line_sums.h"
#include "analyzer/report/text/grid.h"
#include "analyzer/report/text/source_file.h"
#include "analyzer/report/text_width.h"

enum {
    DEFAULT_ROWS = 25,
    MAX_TEXT_WIDTH = 160,
};

struct listed_line {
    struct line_sum sum;
    char *text;
};

static int compare_lines(const void *left, const void *right, void *context)
{
    const struct line_sum *first = left, *second = right;
    int own = COMPARE(second->own, first->own), total = COMPARE(second->total, first->total);

    return (*(const enum sort_key *)context == SORT_TOTAL ? total : own) ?: total ?: own ?:
           compare_line_places(left, right);
}

/* Reads each file once; the lines are in order of place. */
static void read_texts(const struct report_request *request, FILE *out, struct listed_line *lines,
                       size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        CLEANUP(source_file_deinit) struct source_file file;

        source_file_read(&file, request, lines[first].sum.key.file ?: "");
        source_file_warn_if_stale(&file, request, out);
        for (; end < count && lines[end].sum.key.file == lines[first].sum.key.file; end++) {
            AUTO_FREE char *text = source_file_line(&file, lines[end].sum.key.number);

            lines[end].text = text_fitted(text ? text + strspn(text, " ") : "", MAX_TEXT_WIDTH);
        }
    }
}

static void print_lines(const struct report_request *request, FILE *out,
                        const struct listed_line *lines, size_t count)
{
    const struct profile *profile = request->profile;
    const struct column columns[] = {
        {"OWN", 0, 0},
        {"TOTAL", 0, 0},
        {"LINE", COLUMN_LEFT | COLUMN_SHRINKS, 0},
        {"FUNCTION", COLUMN_NAME, 0},
        {"TEXT", COLUMN_LEFT | COLUMN_SHRINKS, 0},
    };
    CLEANUP(grid_deinit) struct grid grid;

    grid_init(&grid, columns, COUNT_OF(columns), STYLE_BOLD);
    for (size_t i = 0; i < count; i++) {
        const struct line_sum *line = &lines[i].sum;
        const struct function *function = &profile->functions.items[line->key.function];

        grid_add(&grid, "%.1f%%", percent_of(line->own, profile_weight(profile)->amount));
        grid_add(&grid, "%.1f%%", percent_of(line->total, profile_weight(profile)->amount));
        if (line->key.file)
            grid_add(&grid, "%s:%u", basename(line->key.file), line->key.number);
        else
            grid_add(&grid, ABSENT);
        grid_add(&grid, "%s", line->key.file ? function->frame_name : function->label);
        grid_add(&grid, "%s", lines[i].text);
    }
    grid_print(&grid, request, out);
}

static bool write_lines(const struct report_request *request, FILE *out, struct error *error)
{
    enum sort_key key = request->sort;
    line_sums sums = sum_lines(request->profile);
    size_t available = 0;

    (void)error;
    print_summary(request, out, request->profile, "");
    if (!sums.count)
        return true;
    qsort_r(sums.items, sums.count, sizeof(*sums.items), compare_lines, &key);
    vector_each (line, &sums)
        available += line->own || key == SORT_TOTAL;

    size_t count = rows_to_show(request, available, DEFAULT_ROWS);
    AUTO_FREE struct listed_line *lines = allocate(count, sizeof(*lines));
    for (size_t i = 0; i < count; i++)
        lines[i].sum = sums.items[i];
    qsort(lines, count, sizeof(*lines), compare_line_places);
    read_texts(request, out, lines, count);
    if (key != SORT_NAME)
        qsort_r(lines, count, sizeof(*lines), compare_lines, &key);

    print_lines(request, out, lines, count);
    print_omitted(request, out, available - count, "line");
    print_lineless(request, out, amount_without_line(request->profile, &sums));
    for (size_t i = 0; i < count; i++)
        free(lines[i].text);
    vector_deinit(&sums);
    return true;
}

const struct report lines_report = {
    "lines", "the hottest source lines",
    REPORT_LINES | REPORT_SHORT_NAMES | REPORT_LIMITS | REPORT_WARNS, write_lines};
