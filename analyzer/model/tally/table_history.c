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
    copy->result_kind = tally_text(tally, table->result_kind);
    copy->result_is_doubtful = table->result_is_doubtful;
    copy->memo = table->memo;
    vector_resize(&copy->steps, table->step_count);
    for (size_t i = 0; i < table->step_count; i++) {
        copy->steps.items[i] = table->steps[i];
        copy->steps.items[i].name = tally_text(tally, table->steps[i].name);
        copy->steps.items[i].kind = tally_text(tally, table->steps[i].kind);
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

static void add_memo_growth(struct trace_memo *sum, const struct trace_memo *first,
                            const struct trace_memo *last)
{
    union {
        struct trace_memo named;
        uint64_t figures[sizeof(struct trace_memo) / sizeof(uint64_t)];
    } total = {*sum}, before = {*first}, after = {*last};

    for (size_t i = 0; i < COUNT_OF(total.figures); i++)
        total.figures[i] += growth(before.figures[i], after.figures[i]);
    *sum = total.named;
}

/* Recordings that compared in different ways are not summed. */
static bool is_same_table(const struct table *one, const struct table *other)
{
    bool is_same = one->name == other->name && one->internal == other->internal &&
                   one->steps.count == other->steps.count && one->result_kind == other->result_kind;

    for (size_t i = 0; i < one->steps.count && is_same; i++)
        is_same = one->steps.items[i].kind == other->steps.items[i].kind &&
                  one->steps.items[i].is_doubtful == other->steps.items[i].is_doubtful;
    return is_same;
}

static struct table *find_sum(table_list *sums, const struct table *table)
{
    vector_each (sum, sums) {
        if (is_same_table(sum, table))
            return sum;
    }

    struct table sum = {table->name,
                        table->internal,
                        table->hashed,
                        .capacity = table->capacity,
                        .since = UINT64_MAX,
                        .result_kind = table->result_kind,
                        .result_is_doubtful = table->result_is_doubtful};
    vector_each (step, &table->steps)
        vector_push(&sum.steps,
                    (struct trace_table_step){
                        step->name, step->by_address, step->is_doubtful, {0}, step->kind});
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
        add_memo_growth(&sum->memo, &first->memo, &last->memo);
        sum->capacity = last->capacity;
        sum->unplaced += growth(first->unplaced, last->unplaced);
        sum->recordings += !continued || !sum->recordings;
        sum->entries =
            MAX(sum->entries, last->steps.items[last->steps.count - 1].statistics.insertions);
        sum->since = MIN(sum->since, first->until ? first->until : start);
        sum->until = MAX(sum->until, last->until);
    }
}
