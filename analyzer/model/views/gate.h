/*
 * Decides whether a comparison shows a regression. A slower or busier machine is none, so times
 * count only where several runs a side show how much they vary. Shares and calls always count.
 */
#pragma once

#include "analyzer/model/views/comparison.h"
#include "lib/base/error.h"

enum regression_kind {
    REGRESSION_SHARE,  /* in percent of the whole */
    REGRESSION_AMOUNT, /* in the metric's unit, a run */
    REGRESSION_CALLS,  /* a run */
};

struct regression {
    enum regression_kind kind;
    const struct comparison_row *row; /* NULL for the whole program */
    bool total;                       /* with its callees */
    double base, now;
};

struct gate {
    double percent; /* what is tolerated */
    uint32_t base_runs, runs;
    bool judges_shares, judges_amounts, judges_calls;

    /* The rise, in percent of the whole, that sampling error may hide; NAN if that is not known. */
    double resolution;

    /* Own weight comes first, then totals from the innermost out, and then calls. */
    VECTOR(struct regression) regressions;
};

/* Both profiles must have been selected `by_run`. Fails if one of them is empty. */
bool gate_judge(struct gate *gate, const struct profile *profile,
                const struct comparison *comparison, double percent, struct error *error);
void gate_deinit(struct gate *gate);

static inline const char *regression_label(const struct regression *regression)
{
    return regression->row ? regression->row->label : "[whole program]";
}
