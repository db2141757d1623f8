#include "analyzer/model/tally/table_history.h"

#include <sys/param.h>

#include "analyzer/model/tally/tally.h"

enum {
    FIGURE_COUNT = sizeof(struct intern_statistics) / sizeof(uint64_t)
};

void table_history_deinit(struct table_history *history)
{
    vector_each (span, &history->spans) {
        vector_deinit(&span->first.steps);
        vector_deinit(&span->last.steps);
    }
    vector_deinit(&history->spans);
    intern_deinit(&history->names);
}

static void copy_figures(struct table *copy, struct tally *tally, const struct trace_table *table,
                         uint64_t time)
{
    copy->name = tally_text(tally, table->name);
    copy->internal = table->internal;
    copy->hashed = table->hashed;
    copy->capacity = table->capacity;
    copy->unplaced = table->unplaced;
    copy->until = time;
    vector_resize(&copy->steps, table->step_count);
    for (size_t i = 0; i < table->step_count; i++) {
        copy->steps.items[i] = table->steps[i];
        copy->steps.items[i].name = tally_text(tally, table->steps[i].name);
    }
}

void table_history_add(struct table_history *history, struct tally *tally,
                       const struct trace_table *table, uint64_t time, bool carried_over)
{
    if (time > tally->to || !table->step_count || history->spans.count > MAX_TABLES)
        return;

    AUTO_FREE char *key =
        format_string("%d %zu %s", table->internal, table->step_count, table->name);
    uint32_t id = intern_string(&history->names, key, NULL);
    vector_resize(&history->spans, intern_count(&history->names));

    struct table_span *span = &history->spans.items[id];
    if (carried_over || time <= tally->from)
        copy_figures(&span->first, tally, table, time);
    copy_figures(&span->last, tally, table, time);
}

static uint64_t growth(uint64_t first, uint64_t last)
{
    return last > first ? last - first : 0;
}

static void add_growth(struct intern_statistics *sum, const struct intern_statistics *first,
                       const struct intern_statistics *last)
{
    union {
        struct intern_statistics named;
        uint64_t figures[FIGURE_COUNT];
    } before = {*first}, grown = {*last};

    for (size_t i = 0; i < FIGURE_COUNT; i++)
        grown.figures[i] = growth(before.figures[i], grown.figures[i]);
    intern_statistics_add(sum, &grown.named);
}

static struct table *find_sum(table_list *sums, const struct table *table)
{
    vector_each (sum, sums) {
        if (sum->name == table->name && sum->internal == table->internal &&
            sum->steps.count == table->steps.count)
            return sum;
    }

    struct table sum = {table->name, table->internal, table->hashed, .capacity = table->capacity,
                        .since = UINT64_MAX};
    vector_each (step, &table->steps)
        vector_push(&sum.steps, (struct trace_table_step){step->name, step->by_address, {0}});
    vector_push(sums, sum);
    return &sums->items[sums->count - 1];
}

void table_history_sum(const struct table_history *history, table_list *sums, bool continued,
                       uint64_t start)
{
    vector_each (span, &history->spans) {
        const struct table *first = &span->first, *last = &span->last;
        struct table *sum = find_sum(sums, last);

        for (size_t i = 0; i < last->steps.count; i++)
            add_growth(&sum->steps.items[i].statistics,
                       first->steps.count ? &first->steps.items[i].statistics
                                          : &(struct intern_statistics){0},
                       &last->steps.items[i].statistics);
        sum->unplaced += growth(first->unplaced, last->unplaced);
        sum->recordings += !continued || !sum->recordings;
        sum->entries =
            MAX(sum->entries, last->steps.items[last->steps.count - 1].statistics.insertions);
        sum->since = MIN(sum->since, first->until ? first->until : start);
        sum->until = MAX(sum->until, last->until);
    }
}
