#include "analyzer/report/text/grid.h"

#include <stdarg.h>
#include <sys/param.h>

#include "analyzer/report/text_width.h"

enum {
    GAP = 2,
    COMFORTABLE_WIDTH = 32, /* of a shortened column: optional ones go before it gets narrower */
};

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

    va_start(arguments, format);
    vector_push(&grid->cells, (struct cell){format_arguments(format, arguments), STYLE_PLAIN});
    va_end(arguments);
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

/* Fixes the columns' widths. A width of 0 is that of a column left out. */
static void grid_fit(struct grid *grid, unsigned terminal_width)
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
