/* What the reports for a terminal share: prose that fits its width, figures and colour. */
#pragma once

#include "analyzer/report/report.h"

#define ABSENT "-" /* what was not measured */

#define UNKNOWN_COUNTS                                                                             \
    "Folded counts may be periods, as perf's are; if each is one sample, add --unit samples."

enum {
    PIPE_WIDTH = 199
};

/* The most columns that a line may take; 0 for no limit. */
static inline unsigned report_width(const struct report_request *request)
{
    return request->width ?: request->profile->has_short_names ? PIPE_WIDTH : 0;
}

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_FAINT,
    STYLE_WARNING,
    STYLE_WORSE,
    STYLE_BETTER,
};

void print_styled(const struct report_request *request, FILE *out, enum style style,
                  const char *text);

/* One paragraph, wrapped between words. */
void print_prose(const struct report_request *request, FILE *out, enum style style,
                 const char *format, ...) __attribute__((format(printf, 4, 5)));

/* The profile's summary and warnings. The first line starts with `prefix`. */
void print_summary(const struct report_request *request, FILE *out, const struct profile *profile,
                   const char *prefix);

/* Says that `count` more rows of this kind were left out, if any were. */
void print_omitted(const struct report_request *request, FILE *out, size_t count, const char *kind);

/* Says that this much has no source line, if any has none. */
void print_lineless(const struct report_request *request, FILE *out, uint64_t amount);

/* A bare 0 where no sample fell, as "0 ns" would claim a precision that sampling lacks. */
struct quantity format_amount(const struct profile *profile, uint64_t amount);

/* The count with separators, or ABSENT. */
struct quantity format_calls(struct call_count calls);

/* A column of plain numbers counts microseconds, or else the metric's own unit. */
static inline uint64_t plain_unit(const struct profile *profile)
{
    return in_nanoseconds(profile) ? MICROSECOND : 1;
}

static inline const char *plain_unit_title(const struct profile *profile)
{
    return in_nanoseconds(profile) ? "uS" : unit_words(profile->metric.unit)->title;
}
