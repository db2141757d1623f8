/* What the reports for a terminal share: prose and tables that fit its width, and colour. */
#pragma once

#include "analyzer/report/report.h"

#define ABSENT "-" /* what was not measured */

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_FAINT,
    STYLE_WARNING,
    STYLE_WORSE,
    STYLE_BETTER,
};

/* The columns that printable text takes. */
size_t text_width(const char *text);

/* A copy of at most `width` columns, with its middle left out if need be. Width 0 is no limit. */
char *text_fitted(const char *text, size_t width);

/* One paragraph, wrapped between words. */
void print_prose(const struct report_request *request, FILE *out, enum style style,
                 const char *format, ...) __attribute__((format(printf, 4, 5)));

/* The profile's summary and warnings. The first line starts with `prefix`. */
void print_summary(const struct report_request *request, FILE *out, const struct profile *profile,
                   const char *prefix);

/* How many of `available` rows to show. */
size_t rows_to_show(const struct report_request *request, size_t available, size_t by_default);

/* Says that `count` more rows of this kind were left out, if any were. */
void print_omitted(const struct report_request *request, FILE *out, size_t count, const char *kind);

/* A bare 0 where no sample fell, as "0 ns" would claim a precision that sampling lacks. */
struct quantity format_time(const struct profile *profile, uint64_t time);

/* The count with separators, or ABSENT. */
struct quantity format_calls(struct call_count calls);

enum column_trait {
    COLUMN_LEFT = 1 << 0,
    COLUMN_SHRINKS = 1 << 1,  /* its cells may be shortened to fit the terminal */
    COLUMN_OPTIONAL = 1 << 2, /* it is left out of a terminal that is too narrow; the last first */
    COLUMN_HIDDEN = 1 << 3,   /* it takes cells and is never printed */
    COLUMN_BRACKETED = 1 << 4,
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

struct grid {
    VECTOR(struct column) columns;
    VECTOR(struct cell)
    cells; /* row by row */
};

/* Starts a table with the titles as its first row. */
void grid_init(struct grid *grid, const struct column *columns, size_t count, enum style style);
void grid_deinit(struct grid *grid);

/* Each adds the next cell. */
void grid_add(struct grid *grid, const char *format, ...) __attribute__((format(printf, 2, 3)));
void grid_add_rule(struct grid *grid);

/* Styles the cells that were added last. */
void grid_style(struct grid *grid, size_t count, enum style style);

/* Fixes the columns' widths. A width of 0 is that of a column left out. */
void grid_fit(struct grid *grid, unsigned terminal_width);

/* Fits and prints. */
void grid_print(struct grid *grid, const struct report_request *request, FILE *out);
