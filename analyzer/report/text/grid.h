/* A table of text whose columns give way, least important first, to a narrow terminal. */
#pragma once

#include "analyzer/report/text/terminal.h"

enum column_trait {
    COLUMN_LEFT = 1 << 0,
    COLUMN_SHRINKS = 1 << 1,  /* its cells may be shortened to fit the terminal */
    COLUMN_OPTIONAL = 1 << 2, /* it is left out of a terminal that is too narrow; the last first */
    COLUMN_HIDDEN = 1 << 3,   /* it takes cells and is never printed */
    COLUMN_BRACKETED = 1 << 4,
    COLUMN_KEEPS_NAMES = 1 << 5, /* it holds functions, whose own names are cut last of all */
    COLUMN_CUTS_END = 1 << 6,    /* it is shortened there, not in the middle */
    COLUMN_NAME = COLUMN_LEFT | COLUMN_SHRINKS | COLUMN_KEEPS_NAMES,
};

struct column {
    const char *title;
    unsigned traits;
    size_t width; /* the least */
};

struct cell {
    char *text; /* NULL for a rule */
    enum style style;
};

/* Cells go row by row. */
struct grid {
    VECTOR(struct column) columns;
    VECTOR(struct cell) cells;
};

/* Starts a table with the titles as its first row. */
void grid_init(struct grid *grid, const struct column *columns, size_t count, enum style style);
void grid_deinit(struct grid *grid);

/* Each adds the next cell. */
void grid_add(struct grid *grid, const char *format, ...) __attribute__((format(printf, 2, 3)));
void grid_add_rule(struct grid *grid);

/* Styles the cells that were added last. */
void grid_style(struct grid *grid, size_t count, enum style style);

/* Fits the columns to the report's width, and prints. */
void grid_print(struct grid *grid, const struct report_request *request, FILE *out);
