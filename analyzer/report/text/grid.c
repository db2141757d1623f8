#include "analyzer/report/text/grid.h"

#include <stdarg.h>
#include <sys/param.h>

#include "analyzer/report/name_width.h"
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

/* `floors` has, for each column, the least width that leaves its functions' own names whole. */
static size_t shrunk_width(const struct grid *grid, const size_t *floors, size_t index, size_t most)
{
    const struct column *column = &grid->columns.items[index];

    return column->traits & COLUMN_SHRINKS ? MIN(column->width, MAX(most, floors[index]))
                                           : column->width;
}

/* The width of a row, if the columns that shrink were no wider than `most` or their floors. */
static size_t row_width(const struct grid *grid, const size_t *floors, size_t most)
{
    size_t width = 0;

    for (size_t i = 0; i < grid->columns.count; i++) {
        if (grid->columns.items[i].width)
            width += (width ? GAP : 0) + shrunk_width(grid, floors, i, most) +
                     (grid->columns.items[i].traits & COLUMN_BRACKETED ? strlen("[]") : 0);
    }
    return width;
}

static void measure_columns(struct grid *grid, size_t *floors)
{
    size_t count = grid->columns.count;

    for (size_t i = 0; count && i < grid->cells.count; i++) {
        struct column *column = &grid->columns.items[i % count];
        const char *text = grid->cells.items[i].text ?: "";
        size_t width = text_width(text);

        column->width = column->traits & COLUMN_HIDDEN ? 0 : MAX(column->width, width);
        if ((column->traits & COLUMN_KEEPS_NAMES) && width > floors[i % count])
            floors[i % count] = MAX(floors[i % count], name_least_width(text));
    }
}

/* Fixes the columns' widths. A width of 0 is that of a column left out. */
static void grid_fit(struct grid *grid, unsigned limit)
{
    struct column *columns = grid->columns.items;
    size_t count = grid->columns.count, most = limit;
    AUTO_FREE size_t *floors = allocate(count, sizeof(*floors));

    measure_columns(grid, floors);
    if (!limit)
        return;
    for (size_t i = count; i-- && row_width(grid, floors, COMFORTABLE_WIDTH) > limit;) {
        if (columns[i].traits & COLUMN_OPTIONAL)
            columns[i].width = 0;
    }

    /* If even the own names do not fit, those of the last column are cut first. */
    for (size_t i = count; i--;) {
        size_t least = row_width(grid, floors, NARROWEST_WIDTH);

        floors[i] -= MIN(floors[i], least - MIN(least, limit));
    }
    while (most > NARROWEST_WIDTH && row_width(grid, floors, most) > limit)
        most--;
    for (size_t i = 0; i < count; i++)
        columns[i].width = shrunk_width(grid, floors, i, most);
}

static char *fitted_cell(const struct column *column, const char *text)
{
    if (!text)
        return memset(allocate(column->width + 1, 1), '-', column->width);
    if (column->traits & COLUMN_KEEPS_NAMES)
        return name_fitted(text, column->width);
    if (!(column->traits & COLUMN_CUTS_END) || text_width(text) <= column->width)
        return text_fitted(text, column->width);
    return format_string("%.*s" ELLIPSIS,
                         (int)(text_within(text, column->width - strlen(ELLIPSIS)) - text), text);
}

/* Spaces are owed rather than printed, so that no line ends in them. */
static void print_cell(const struct report_request *request, FILE *out, const struct column *column,
                       const struct cell *cell, size_t *spaces)
{
    AUTO_FREE char *text = fitted_cell(column, cell->text);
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

    grid_fit(grid, report_width(request));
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
