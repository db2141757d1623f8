#include "analyzer/model/views/cache_verdict.h"

#include <math.h>

#include "analyzer/model/views/graph.h"

#define LEAST_TIMED (20 * MILLISECOND) /* the table's clock ticks about once in each */

enum {
    LEAST_SAMPLES = 100
};

static const double MOST_EXITS = 90; /* percent */

bool step_is_doubtful(const struct trace_table_step *step)
{
    if (*step->kind)
        return step->is_doubtful;
    return step->by_address || strncmp(step->name, "argument ", strlen("argument ")) == 0;
}

/* A table is named MODULE:FUNCTION/N. */
static bool is_function_of(const struct table *table, const struct function *function)
{
    AUTO_FREE char *name =
        format_string("%s:%s/%zu", function->module, function->name, table->steps.count);

    return strcmp(name, table->name) == 0;
}

static double percent_in_function(const struct profile *profile, const struct table *table)
{
    uint64_t whole = profile_weight(profile)->amount, total = 0;
    uint64_t samples = profile_weight(profile)->samples;
    struct graph graph;

    graph_init_rows(&graph, profile, 0);
    vector_each (row, &graph.rows) {
        const struct function *function = &profile->functions.items[row->function];

        total += is_function_of(table, function) ? row->total.amount : 0;
        if (function->kind == TRACE_MARKER && strcmp(function->name, TRACE_TABLING) == 0) {
            whole -= row->total.amount;
            samples -= row->total.samples;
        }
    }
    graph_deinit(&graph);
    return samples >= LEAST_SAMPLES && metric_is_time(&profile->metric)
               ? fmin(100, percent_of(total, whole))
               : NAN;
}

struct cache_verdict cache_verdict_of(const struct profile *profile, const struct table *table)
{
    const struct trace_memo *memo = &table->memo;
    struct table_outcome outcome = table_outcome(table);
    struct cache_verdict verdict = {
        memo->conflicts && !table->result_is_doubtful ? CACHE_WRONG : CACHE_POSSIBLE,
        outcome.lookups + memo->unread,
        .function_time = *table->result_kind ? percent_in_function(profile, table) : NAN};
    uint64_t time = memo->old_time + memo->new_time;
    double old = percent_of(outcome.old, verdict.calls);
    double looked_up = percent_of(outcome.lookups, verdict.calls);

    vector_each (step, &table->steps) {
        if (step_is_doubtful(step))
            verdict.judgement = CACHE_UNJUDGED;
    }
    verdict.is_timed = time >= LEAST_TIMED && percent_of(memo->exits, verdict.calls) >= MOST_EXITS;
    verdict.saved_time =
        verdict.function_time * (verdict.is_timed ? percent_of(memo->old_time, time) : old) / 100;
    for (int i = 0; i < TRACE_CACHE_COUNT; i++) {
        double hits = percent_of(memo->caches.hits[i], memo->caches.covered) * looked_up / 100;

        verdict.hits[i] = !memo->caches.covered ? NAN : table->unplaced ? hits : fmin(hits, old);
    }
    return verdict;
}
