#include "analyzer/report/terminal.h"

#include <stdarg.h>
#include <sys/param.h>
#include <utf8proc.h>

#define ELLIPSIS "..."
#define HANGING_INDENT "  "

enum {
    GAP = 2,
    COMFORTABLE_WIDTH = 32, /* of a shortened column: optional ones go before it gets narrower */
    NARROWEST_WIDTH = 8,
};

static void print_styled(const struct report_request *request, FILE *out, enum style style,
                         const char *text)
{
    static const char *const codes[] = {[STYLE_BOLD] = "1",
                                        [STYLE_FAINT] = "2",
                                        [STYLE_WARNING] = "33",
                                        [STYLE_WORSE] = "31",
                                        [STYLE_BETTER] = "34"};

    if (request->colour && style != STYLE_PLAIN)
        fprintf(out, "\033[%sm%s\033[0m", codes[style], text);
    else
        fputs(text, out);
}

/* Steps over one character and returns its width. */
static size_t step(const char **text)
{
    utf8proc_int32_t character;
    utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)*text, -1, &character);

    *text += MAX(size, 1);
    return size > 1 ? utf8proc_charwidth(character) : 1;
}

size_t text_width(const char *text)
{
    size_t width = 0;

    while (*text)
        width += step(&text);
    return width;
}

/* The end of the longest start of `text` that takes at most `width` columns. */
static const char *within_width(const char *text, size_t width)
{
    for (const char *next = text; *next; text = next) {
        size_t taken = step(&next);

        if (taken > width)
            break;
        width -= taken;
    }
    return text;
}

char *text_fitted(const char *text, size_t width)
{
    size_t left = text_width(text);

    if (!width || left <= width)
        return copy_string(text);

    size_t room = MAX(width, NARROWEST_WIDTH) - strlen(ELLIPSIS), head_width = room / 2;
    const char *head_end = within_width(text, head_width), *tail = text;
    while (left > room - head_width)
        left -= step(&tail);
    return format_string("%.*s" ELLIPSIS "%s", (int)(head_end - text), text, tail);
}

void print_prose(const struct report_request *request, FILE *out, enum style style,
                 const char *format, ...)
{
    AUTO_FREE char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);

    const char *indent = "";
    for (const char *rest = length < 0 ? "" : text; *rest; indent = HANGING_INDENT) {
        size_t width = request->width ? MAX(request->width, NARROWEST_WIDTH) : SIZE_MAX;
        const char *end = within_width(rest, width - strlen(indent));
        const char *space = *end ? memrchr(rest, ' ', end - rest + 1) : NULL;

        if (space && space > rest + strspn(rest, " "))
            end = space;

        AUTO_FREE char *line = format_string("%s%.*s", indent, (int)(end - rest), rest);
        print_styled(request, out, style, line);
        fputc('\n', out);
        rest = end + strspn(end, " ");
    }
}

void print_summary(const struct report_request *request, FILE *out, const struct profile *profile,
                   const char *prefix)
{
    const struct summary *summary = &profile->summary;

    for (size_t i = 0; i < summary->lines.count; i++)
        print_prose(request, out, i ? STYLE_PLAIN : STYLE_BOLD, "%s%s", i ? "" : prefix,
                    summary->lines.items[i]);
    vector_each (warning, &summary->warnings)
        print_prose(request, out, STYLE_WARNING, "! %s", *warning);
    fputc('\n', out);
}

size_t rows_to_show(const struct report_request *request, size_t available, size_t by_default)
{
    return MIN(available, request->limit ? request->limit : by_default);
}

void print_omitted(const struct report_request *request, FILE *out, size_t count, const char *kind)
{
    if (count)
        print_prose(request, out, STYLE_FAINT, "%s more %s%s; --limit 0 shows all.",
                    format_count(count).text, kind, plural(count));
}

struct quantity format_time(const struct profile *profile, uint64_t time)
{
    return time ? profile_format_time(profile, time) : format_count(0);
}

struct quantity format_calls(struct call_count calls)
{
    return calls.known ? format_count(calls.count) : (struct quantity){ABSENT};
}

void grid_init(struct grid *grid, const struct column *columns, size_t count, enum style style)
{
    *grid = (struct grid){0};
    vector_append(&grid->columns, columns, count);
    for (size_t i = 0; i < count; i++)
        grid_add(grid, "%s", columns[i].title);
    grid_style(grid, count, style);
}

void grid_deinit(struct grid *grid)
{
    vector_each (cell, &grid->cells)
        free(cell->text);
    vector_deinit(&grid->cells);
    vector_deinit(&grid->columns);
}

void grid_add(struct grid *grid, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    vector_push(&grid->cells, (struct cell){length < 0 ? NULL : text, STYLE_PLAIN});
}

void grid_add_rule(struct grid *grid)
{
    vector_push(&grid->cells, (struct cell){NULL, STYLE_PLAIN});
}

void grid_style(struct grid *grid, size_t count, enum style style)
{
    for (size_t i = grid->cells.count - count; i < grid->cells.count; i++)
        grid->cells.items[i].style = style;
}

/* The width of a row, if no column that shrinks were wider than `most`. */
static size_t row_width(const struct grid *grid, size_t most)
{
    size_t width = 0;

    vector_each (column, &grid->columns) {
        if (column->width)
            width += (width ? GAP : 0) + (column->traits & COLUMN_BRACKETED ? strlen("[]") : 0) +
                     (column->traits & COLUMN_SHRINKS ? MIN(column->width, most) : column->width);
    }
    return width;
}

void grid_fit(struct grid *grid, unsigned terminal_width)
{
    struct column *columns = grid->columns.items;
    size_t count = grid->columns.count, most = terminal_width;

    for (size_t i = 0; count && i < grid->cells.count; i++) {
        struct column *column = &columns[i % count];

        if (column->traits & COLUMN_HIDDEN)
            column->width = 0;
        else if (grid->cells.items[i].text)
            column->width = MAX(column->width, text_width(grid->cells.items[i].text));
    }
    if (!terminal_width)
        return;
    for (size_t i = count; i-- && row_width(grid, COMFORTABLE_WIDTH) > terminal_width;) {
        if (columns[i].traits & COLUMN_OPTIONAL)
            columns[i].width = 0;
    }
    while (most > NARROWEST_WIDTH && row_width(grid, most) > terminal_width)
        most--;
    vector_each (column, &grid->columns) {
        if (column->traits & COLUMN_SHRINKS)
            column->width = MIN(column->width, most);
    }
}

/* Spaces are owed rather than printed, so that no line ends in them. */
static void print_cell(const struct report_request *request, FILE *out, const struct column *column,
                       const struct cell *cell, size_t *spaces)
{
    AUTO_FREE char *text = cell->text ? text_fitted(cell->text, column->width)
                                      : memset(allocate(column->width + 1, 1), '-', column->width);
    size_t padding = column->width - MIN(column->width, text_width(text));
    bool bracketed = column->traits & COLUMN_BRACKETED, left = column->traits & COLUMN_LEFT;

    if (bracketed) {
        fprintf(out, "%*s[", (int)*spaces, "");
        *spaces = 0;
    }
    *spaces += left ? 0 : padding;
    if (*text) {
        fprintf(out, "%*s", (int)*spaces, "");
        print_styled(request, out, cell->style, text);
        *spaces = 0;
    }
    if (bracketed)
        fputc(']', out);
    *spaces += GAP + (left ? padding : 0);
}

void grid_print(struct grid *grid, const struct report_request *request, FILE *out)
{
    const struct cell *cell = grid->cells.items;

    grid_fit(grid, request->width);
    while (cell < grid->cells.items + grid->cells.count) {
        size_t spaces = 0;

        vector_each (column, &grid->columns) {
            if (column->width)
                print_cell(request, out, column, cell, &spaces);
            cell++;
        }
        fputc('\n', out);
    }
}
