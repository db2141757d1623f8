#include "lib/trace/events.h"

static enum row_outcome read_sample(struct column_reader *rows, const struct definitions *all,
                                    struct trace_event *event)
{
    struct sample_row row;

    if (!column_reader_next(rows, &row) || !is_defined(&all->threads, row.thread) ||
        !is_defined(&all->nodes, row.node) || row.time > INT64_MAX / TRACE_TIME_UNIT)
        return ROW_IS_MALFORMED;
    if (!is_defined_or_none(&all->strings, row.lock) ||
        !is_defined_or_none(&all->threads, row.waker_thread) ||
        !is_defined_or_none(&all->nodes, row.waker_node) || !row.waker_thread != !row.waker_node)
        return ROW_IS_MALFORMED;
    if (row.state > TRACE_WAITING)
        return ROW_IS_SKIPPED;
    event->kind = TRACE_EVENT_SAMPLE;
    event->sample = (struct trace_sample){row.time * TRACE_TIME_UNIT, row.weight, row.thread,
                                          row.node, .state = row.state};
    if (row.state == TRACE_WAITING)
        event->sample.wait = (struct trace_wait){
            .reason = row.reason < TRACE_REASON_OTHER ? row.reason : TRACE_REASON_OTHER,
            .goes_on = row.goes_on,
            .lock = definitions_string(all, row.lock),
            .length = row.length ?: row.weight,
            .count = row.count,
            .waker_scale = row.waker_scale,
            .waker_thread = row.waker_thread,
            .waker_node = row.waker_node,
        };
    return ROW_IS_EVENT;
}

static enum row_outcome read_amount(struct column_reader *rows, const struct trace_header *header,
                                    const struct definitions *all, struct trace_event *event)
{
    static const uint64_t latest = INT64_MAX / TRACE_TIME_UNIT;
    struct amount_row row;

    if (!column_reader_next(rows, &row) || !row.metric || row.metric > header->metric_count ||
        !is_defined(&all->threads, row.thread) || !is_defined(&all->nodes, row.node) ||
        row.time > latest || row.age > latest)
        return ROW_IS_MALFORMED;
    event->kind = TRACE_EVENT_AMOUNT;
    event->amount = (struct trace_amount){
        .time = row.time * TRACE_TIME_UNIT,
        .metric = row.metric,
        .thread = row.thread,
        .node = row.node,
        .amount = row.amount,
        .size = row.size,
        .since = ((int64_t)row.time - (int64_t)row.age) * TRACE_TIME_UNIT,
        .released = row.released,
    };
    return ROW_IS_EVENT;
}

static enum row_outcome read_loss(struct column_reader *rows, const struct trace_header *header,
                                  struct trace_event *event)
{
    struct loss_row row = {0};

    if (!column_reader_next(rows, &row) || row.metric > header->metric_count)
        return ROW_IS_MALFORMED;

    /* A later writer's cause is still a loss. */
    uint64_t cause = row.cause < TRACE_LOSS_CAUSES ? row.cause : TRACE_LOST_RING_FULL;
    event->kind = TRACE_EVENT_LOSS;
    event->loss = (struct trace_loss){row.time, cause, row.count, row.metric};
    return ROW_IS_EVENT;
}

static enum row_outcome read_calls(struct column_reader *rows, const struct definitions *all,
                                   struct trace_event *event)
{
    struct calls_row row;

    if (!column_reader_next(rows, &row) || !is_defined(&all->functions, row.function) ||
        !is_defined_or_none(&all->functions, row.caller))
        return ROW_IS_MALFORMED;
    event->kind = TRACE_EVENT_CALLS;
    event->calls =
        (struct trace_calls){row.since, row.time, row.pid, row.function, row.caller, row.count};
    return ROW_IS_EVENT;
}

static enum row_outcome read_coverage(struct column_reader *rows, const struct definitions *all,
                                      struct trace_event *event)
{
    struct coverage_row row;

    if (!column_reader_next(rows, &row) || !is_defined(&all->functions, row.function) ||
        !is_defined_or_none(&all->strings, row.reason))
        return ROW_IS_MALFORMED;
    event->kind = TRACE_EVENT_COVERAGE;
    event->coverage = (struct trace_coverage){row.function, row.counted, row.inlined,
                                              definitions_string(all, row.reason)};
    return ROW_IS_EVENT;
}

static enum row_outcome read_note(struct column_reader *rows, const struct definitions *all,
                                  struct trace_event *event)
{
    struct note_row row;

    if (!column_reader_next(rows, &row) || !is_defined_or_none(&all->strings, row.text))
        return ROW_IS_MALFORMED;
    event->kind = TRACE_EVENT_NOTE;
    event->note.text = definitions_string(all, row.text);
    return ROW_IS_EVENT;
}

static enum row_outcome read_table(struct column_reader *rows, const struct definitions *all,
                                   struct trace_table_step *steps, struct trace_event *event)
{
    struct table_row row;
    size_t count = 0;

    do {
        if (count == TRACE_MAX_TABLE_STEPS || !rows->rows_left || !column_reader_next(rows, &row) ||
            !is_defined_or_none(&all->strings, row.name) ||
            !is_defined_or_none(&all->strings, row.step_name) ||
            !is_defined_or_none(&all->strings, row.kind) ||
            !is_defined_or_none(&all->strings, row.result_kind))
            return ROW_IS_MALFORMED;
        steps[count++] = (struct trace_table_step){
            definitions_string(all, row.step_name),
            row.flags & TABLE_STEP_BY_ADDRESS,
            row.flags & TABLE_STEP_IS_DOUBTFUL,
            {row.lookups, row.insertions, row.allocations, row.duplicate_compares, row.new_compares,
             row.resizes, row.resize_old_entries, row.resize_new_entries},
            definitions_string(all, row.kind),
        };
    } while (!(row.flags & TABLE_STEP_IS_LAST));

    event->kind = TRACE_EVENT_TABLE;
    event->table = (struct trace_table){
        .time = row.time,
        .name = definitions_string(all, row.name),
        .internal = row.flags & TABLE_INTERNAL,
        .hashed = row.flags & TABLE_HASHED,
        .capacity = row.capacity,
        .unplaced = row.unplaced,
        .step_count = count,
        .steps = steps,
        .result_kind = definitions_string(all, row.result_kind),
        .result_is_doubtful = row.flags & TABLE_RESULT_IS_DOUBTFUL,
        .memo = row.memo,
    };
    return ROW_IS_EVENT;
}

enum row_outcome read_event(struct column_reader *rows, const struct trace_header *header,
                            const struct definitions *definitions,
                            struct trace_table_step steps[TRACE_MAX_TABLE_STEPS],
                            struct trace_event *event)
{
    switch (rows->kind) {
    case RECORD_SAMPLES:
        return read_sample(rows, definitions, event);
    case RECORD_AMOUNTS:
        return read_amount(rows, header, definitions, event);
    case RECORD_LOSSES:
    case RECORD_METRIC_LOSSES:
        return read_loss(rows, header, event);
    case RECORD_CALLS:
        return read_calls(rows, definitions, event);
    case RECORD_COVERAGE:
        return read_coverage(rows, definitions, event);
    case RECORD_NOTES:
        return read_note(rows, definitions, event);
    case RECORD_TABLES:
        return read_table(rows, definitions, steps, event);
    default:
        return ROW_IS_MALFORMED;
    }
}
