/* The hottest source lines, with their text where the file is at hand. */
#include <sys/stat.h>

#include "analyzer/report/text/grid.h"
#include "analyzer/report/text_width.h"
#include "lib/base/text.h"

enum {
    DEFAULT_ROWS = 25,
    MAX_SOURCE_SIZE = 64 << 20,
    MAX_TEXT_WIDTH = 160,
};

/* Strings are interned, so equal ones have one address. */
struct line_key {
    const char *file;
    uint32_t number, function;
};

struct source_line {
    struct line_key key;
    uint64_t own, total;
    uint32_t open_until; /* as in a graph, a line adds to `total` once a stack */
    char *text;
    bool stale; /* the file is newer than the recording */
};

typedef VECTOR(struct source_line) line_list;

static bool may_have_lines(const struct function *function)
{
    return function->kind != TRACE_KERNEL && function->kind != TRACE_MARKER;
}

/* Returns the amount that has no line, though debug information could give it one. */
static uint64_t gather_lines(const struct profile *profile, line_list *lines)
{
    struct intern_table ids = {0};
    uint64_t without_line = 0;

    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];
        struct line_key key = {node->line ? node->file : NULL, node->line, node->function};
        uint32_t index = intern(&ids, &key, sizeof(key), NULL);

        vector_resize(lines, intern_count(&ids));

        struct source_line *line = &lines->items[index];
        line->key = key;
        line->own += node->own.amount;
        if (!node->line && may_have_lines(node_function(profile, id)))
            without_line += node->own.amount;
        if (id >= line->open_until) {
            line->open_until = node->end;
            line->total += node->total.amount;
        }
    }
    intern_deinit(&ids);
    return without_line;
}

static int compare_places(const void *left, const void *right)
{
    const struct line_key *first = left, *second = right;

    return strcmp(first->file ?: "", second->file ?: "") ?:
           COMPARE(first->number, second->number)        ?: COMPARE(first->function, second->function);
}

static int compare_lines(const void *left, const void *right, void *context)
{
    const struct source_line *first = left, *second = right;
    int own = COMPARE(second->own, first->own), total = COMPARE(second->total, first->total);

    return (*(const enum sort_key *)context == SORT_TOTAL ? total : own) ?: total ?: own ?:
           compare_places(left, right);
}

/* The path comes from the trace, so it may name a device or a pipe. */
static FILE *open_source(const char *path, struct stat *status)
{
    if (!path || stat(path, status) != 0 || !S_ISREG(status->st_mode) || !status->st_size ||
        status->st_size > MAX_SOURCE_SIZE)
        return NULL;
    return fopen(path, "re");
}

static char *tidy_source(char *text)
{
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        text += 3;
    for (char *blank = text; (blank = strpbrk(blank, "\t\r\n"));)
        *blank = ' ';
    text += strspn(text, " ");
    for (size_t length = strlen(text); length && text[length - 1] == ' ';)
        text[--length] = '\0';

    AUTO_FREE char *printable = text_printable(text);
    return text_fitted(printable, MAX_TEXT_WIDTH);
}

/* Reads each file once; the lines are in order of place. */
static void read_texts(struct source_line *lines, size_t count, uint64_t recorded)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct stat status;
        FILE *file = open_source(lines[first].key.file, &status);
        AUTO_FREE char *text = NULL;
        size_t capacity = 0, number = 0;

        for (; end < count && lines[end].key.file == lines[first].key.file; end++) {
            while (file && number < lines[end].key.number && getline(&text, &capacity, file) >= 0)
                number++;
            if (file && text && number == lines[end].key.number) {
                lines[end].text = tidy_source(text);
                lines[end].stale = (uint64_t)status.st_mtime > recorded / SECOND;
            }
        }
        if (file)
            fclose(file);
    }
}

static void print_lines(const struct report_request *request, FILE *out, const line_list *lines)
{
    const struct profile *profile = request->profile;
    const struct column columns[] = {
        {"OWN", 0, 0},
        {"TOTAL", 0, 0},
        {"LINE", COLUMN_LEFT | COLUMN_SHRINKS, 0},
        {"FUNCTION", COLUMN_LEFT | COLUMN_SHRINKS, 0},
        {"TEXT", COLUMN_LEFT | COLUMN_SHRINKS, 0},
    };
    CLEANUP(grid_deinit) struct grid grid;
    const char *stale_file = NULL;

    grid_init(&grid, columns, COUNT_OF(columns), STYLE_BOLD);
    vector_each (line, lines) {
        const struct function *function = &profile->functions.items[line->key.function];

        grid_add(&grid, "%.1f%%", percent_of(line->own, profile_weight(profile)->amount));
        grid_add(&grid, "%.1f%%", percent_of(line->total, profile_weight(profile)->amount));
        if (line->key.file)
            grid_add(&grid, "%s:%u", basename(line->key.file), line->key.number);
        else
            grid_add(&grid, ABSENT);
        grid_add(&grid, "%s", line->key.file ? function->frame_name : function->label);
        grid_add(&grid, "%s", line->text ? line->text : "");
        stale_file = line->stale && !stale_file ? line->key.file : stale_file;
    }
    grid_print(&grid, request, out);
    if (stale_file)
        print_prose(request, out, STYLE_WARNING,
                    "! %s is newer than the recording, so its text may not be what ran.",
                    stale_file);
}

static bool write_lines(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;
    enum sort_key key = request->sort;
    line_list lines = {0};
    uint64_t without_line = gather_lines(profile, &lines);
    size_t available = 0;

    (void)error;
    print_summary(request, out, profile, "");
    if (!lines.count)
        return true;
    qsort_r(lines.items, lines.count, sizeof(*lines.items), compare_lines, &key);
    vector_each (line, &lines)
        available += line->own || key == SORT_TOTAL;
    lines.count = rows_to_show(request, available, DEFAULT_ROWS);
    vector_sort(&lines, compare_places);
    read_texts(lines.items, lines.count, profile->summary.end);
    if (key != SORT_NAME)
        qsort_r(lines.items, lines.count, sizeof(*lines.items), compare_lines, &key);

    print_lines(request, out, &lines);
    print_omitted(request, out, available - lines.count, "line");
    if (without_line)
        print_prose(request, out, STYLE_FAINT,
                    "%s of the %s %s no line. Lines come from debug information: build with "
                    "-g, or install the debug symbols, before recording.",
                    format_share(without_line, profile_weight(profile)->amount).text,
                    profile->metric.noun, metric_is_plural(&profile->metric) ? "have" : "has");
    vector_each (line, &lines)
        free(line->text);
    vector_deinit(&lines);
    return true;
}

const struct report lines_report = {"lines", "the hottest source lines",
                                    REPORT_LINES | REPORT_LIMITS | REPORT_WARNS, write_lines};
