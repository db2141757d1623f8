#include "analyzer/model/views/gate.h"

#include <math.h>

#include "analyzer/model/views/pace.h"
#include "analyzer/model/views/runs.h"

/* For each of: all shares, all functions' amounts, and the whole amount. */
static const double FALSE_ALARM_RATE = 0.01;

/* Fewer added calls than this matter only in a function that takes time. */
static const double MANY_CALLS = 100;

struct judge {
    struct gate *gate;
    const struct profile *profile;
    const struct comparison *comparison;
    double tests, critical;
    double allowed;            /* the tolerated growth of an amount, a run */
    struct weight vanished[2]; /* the most that a function now gone had: own, and total */
    bool whole_fell;
};

/* A function's own or total weight, or the whole, on both sides. */
struct subject {
    const struct comparison_row *row;
    bool total;
    struct weight base, now;
    struct run_figures base_runs, runs;
};

static double known_or_0(double variance)
{
    return isfinite(variance) ? variance : 0;
}

static bool has_several_runs(const struct gate *gate)
{
    return gate->base_runs > 1 && gate->runs > 1;
}

/* In percent. */
static double share_error(const struct change *whole, double share)
{
    double base = (double)whole->base.amount, now = (double)whole->now.amount;

    return 100 * sqrt(share * (1 - share) *
                      (whole->base.variance / (base * base) + whole->now.variance / (now * now)));
}

static double amount_growth(const struct gate *gate, const struct subject *subject)
{
    return (double)subject->now.amount / gate->runs -
           (double)subject->base.amount / gate->base_runs;
}

static double amount_error(const struct gate *gate, const struct subject *subject)
{
    return sqrt(known_or_0(subject->base.variance) / gate->base_runs / gate->base_runs +
                known_or_0(subject->now.variance) / gate->runs / gate->runs);
}

static void judge_amount(struct judge *judge, const struct subject *subject)
{
    struct gate *gate = judge->gate;
    double growth = amount_growth(gate, subject), now = (double)subject->now.amount / gate->runs;
    double rate = FALSE_ALARM_RATE / (subject->row ? judge->tests : 1);

    if (growth > judge->allowed && growth > judge->critical * amount_error(gate, subject) &&
        (!has_several_runs(gate) ||
         spread_chance(subject->base_runs.amount, subject->runs.amount) < rate))
        vector_push(&gate->regressions, (struct regression){REGRESSION_AMOUNT, subject->row,
                                                            subject->total, now - growth, now});
}

static bool rest_got_cheaper(const struct judge *judge, const struct subject *subject)
{
    const struct gate *gate = judge->gate;
    double own_allowance = gate->percent / 100 * (double)subject->base.amount / gate->base_runs;

    return (judge->whole_fell &&
            amount_growth(gate, subject) <= fmax(own_allowance, 2 * amount_error(gate, subject))) ||
           keeps_pace(judge->profile, judge->comparison, subject->row, subject->total,
                      judge->allowed * gate->base_runs, (double)gate->runs / gate->base_runs);
}

static void judge_share(struct judge *judge, const struct subject *subject)
{
    const struct change *whole = &judge->comparison->whole;
    double base = percent_of(subject->base.amount, whole->base.amount);
    double now = percent_of(subject->now.amount, whole->now.amount);
    double error = fmax(known_or_0(share_error(whole, (base + now) / 200)),
                        spread_error(subject->base_runs.percent, subject->runs.percent));

    if (now - base > fmax(judge->gate->percent, judge->critical * error) &&
        !rest_got_cheaper(judge, subject))
        vector_push(&judge->gate->regressions,
                    (struct regression){REGRESSION_SHARE, subject->row, subject->total, base, now});
}

static struct run_figures figures_of(const struct profile *profile, uint32_t function, bool total)
{
    AUTO_FREE bool *chosen = nodes_of_function(profile, function, total);

    return run_figures(profile, chosen);
}

/* Whether it is large enough to have grown by what is tolerated. */
static bool is_large(const struct judge *judge, const struct change *change)
{
    return percent_of(change->now.amount, judge->comparison->whole.now.amount) >
               judge->gate->percent ||
           (judge->gate->judges_amounts &&
            (double)change->now.amount / judge->gate->runs > judge->allowed);
}

static void judge_weight(struct judge *judge, const struct comparison_row *row, bool total)
{
    const struct change *change = total ? &row->total : &row->own;
    struct gate *gate = judge->gate;
    size_t before = gate->regressions.count;

    if (!is_large(judge, change))
        return;

    /* A function that is new may be one that is gone, renamed or inlined otherwise. */
    struct subject subject = {row,
                              total,
                              row->base_function ? change->base : judge->vanished[total],
                              change->now,
                              figures_of(judge->comparison->base, row->base_function, total),
                              figures_of(judge->profile, row->function, total)};
    if (gate->judges_shares)
        judge_share(judge, &subject);
    if (gate->judges_amounts && gate->regressions.count == before)
        judge_amount(judge, &subject);
}

static void judge_calls(struct judge *judge, const struct comparison_row *row)
{
    struct gate *gate = judge->gate;
    double base = (double)row->base_calls.count / gate->base_runs;
    double now = (double)row->calls.count / gate->runs;

    /* Calls that were inlined in one build only are not counted there. */
    if (!calls_are_exact(row->calls) || !calls_are_exact(row->base_calls) ||
        judge->profile->functions.items[row->function].coverage.inlined !=
            judge->comparison->base->functions.items[row->base_function].coverage.inlined)
        return;
    if (100 * (now - base) > gate->percent * base &&
        ((now - base) * (double)judge->profile->passes >= MANY_CALLS ||
         is_large(judge, &row->total)))
        vector_push(&gate->regressions,
                    (struct regression){REGRESSION_CALLS, row, .base = base, .now = now});
}

static void judge_row(struct judge *judge, const struct comparison_row *row)
{
    const struct function *function = &judge->profile->functions.items[row->function];
    size_t before = judge->gate->regressions.count;

    judge_weight(judge, row, false);

    /* What is under [truncated] says how the recording went, and nothing of the program. */
    if (judge->gate->regressions.count == before &&
        (function->kind != TRACE_MARKER || function->role != ROLE_CODE))
        judge_weight(judge, row, true);
    if (judge->gate->judges_calls)
        judge_calls(judge, row);
}

static void survey(struct judge *judge)
{
    vector_each (row, &judge->comparison->rows) {
        const struct change *changes[] = {&row->own, &row->total};

        for (size_t total = 0; total < COUNT_OF(changes); total++) {
            judge->tests += is_large(judge, changes[total]);
            if (!row->function && changes[total]->base.amount > judge->vanished[total].amount)
                judge->vanished[total] = changes[total]->base;
        }
    }

    /* That one is for 5% in two directions. */
    judge->critical = critical_value(llround(fmax(1, judge->tests) * 0.025 / FALSE_ALARM_RATE));
}

static int compare_regressions(const void *left, const void *right)
{
    const struct regression *first = left, *second = right;

    if (!first->row || !second->row)
        return COMPARE(!first->row, !second->row);
    return COMPARE(first->kind == REGRESSION_CALLS, second->kind == REGRESSION_CALLS) ?:
           COMPARE(first->total, second->total) ?:
           (first->total ? COMPARE(first->row->total.now.amount, second->row->total.now.amount) : 0) ?:
           COMPARE(first->row, second->row);
}

bool gate_judge(struct gate *gate, const struct profile *profile,
                const struct comparison *comparison, double percent, struct error *error)
{
    const struct change *change = &comparison->whole;
    struct subject whole = {.total = true,
                            .base = change->base,
                            .now = change->now,
                            .base_runs = run_figures(comparison->base, NULL),
                            .runs = run_figures(profile, NULL)};
    struct judge judge = {gate, profile, comparison,
                          .allowed = percent / 100 * whole.base_runs.amount.mean};

    *gate = (struct gate){percent, whole.base_runs.amount.runs, whole.runs.amount.runs,
                          .judges_calls = profile->has_calls && comparison->base->has_calls};
    if (!gate->runs || !gate->base_runs)
        return fail(error, "cannot judge a regression: %s has no samples",
                    gate->runs ? "the base" : "the new profile");

    /* No machine changes how many bytes some work takes. */
    gate->judges_shares = profile->metric.unit != UNIT_BYTES;
    gate->judges_amounts = !gate->judges_shares || has_several_runs(gate);
    judge.whole_fell = has_several_runs(gate) &&
                       spread_chance(whole.runs.amount, whole.base_runs.amount) < FALSE_ALARM_RATE;
    survey(&judge);
    gate->resolution = judge.critical * share_error(change, 0.5);
    if (!isfinite(gate->resolution))
        gate->resolution = NAN;

    vector_each (row, &comparison->rows) {
        if (row->function)
            judge_row(&judge, row);
    }
    if (gate->judges_amounts)
        judge_amount(&judge, &whole);
    vector_sort(&gate->regressions, compare_regressions);
    return true;
}

void gate_deinit(struct gate *gate)
{
    vector_deinit(&gate->regressions);
}
