#include "daemon/output/amounts.h"

struct holding {
    struct recorded_sample sample;
    struct recorded_amount amount;
    size_t depth;
    struct frame stack[]; /* retained */
};

static void destroy_holding(struct holding *holding)
{
    for (size_t i = 0; i < holding->depth; i++)
        code_release(holding->stack[i].code);
    free(holding);
}

void amounts_deinit(struct amounts *amounts)
{
    id_map_each (struct holding, holding, &amounts->holdings)
        destroy_holding(holding);
    id_map_deinit(&amounts->holdings);
}

static void write_parts(struct amounts *self, const struct sample_parts *parts, uint64_t time,
                        bool is_released)
{
    struct trace_amount row = {symbolizer_time(self->symbolizer, time), parts->amount.metric,
                               .amount = parts->sample->weight, .size = parts->amount.size,
                               .released = is_released};

    if (parts->amount.holding)
        row.since = symbolizer_offset(self->symbolizer, parts->sample->time);
    row.thread = define_thread(self->symbolizer, self->commands, parts->sample);
    row.node = symbolizer_stack(self->symbolizer, parts->stack.items, parts->stack.count);
    trace_write_amount(symbolizer_writer(self->symbolizer), &row);
}

static void write_holding(struct amounts *self, struct holding *holding, uint64_t time,
                          bool is_released)
{
    write_parts(self,
                &(struct sample_parts){&holding->sample,
                                       {holding->stack, holding->depth, 0},
                                       .amount = holding->amount},
                time, is_released);
}

static void hold(struct amounts *self, const struct sample_parts *parts)
{
    struct holding *holding =
        allocate(1, sizeof(*holding) + parts->stack.count * sizeof(struct frame));

    *holding = (struct holding){*parts->sample, parts->amount, parts->stack.count};
    for (size_t i = 0; i < holding->depth; i++) {
        holding->stack[i] = parts->stack.items[i];
        if (holding->stack[i].code)
            code_retain(holding->stack[i].code);
    }
    id_map_put(&self->holdings, parts->amount.holding, holding);
}

static void change(struct amounts *self, const struct sample_parts *parts)
{
    struct holding *holding = id_map_get(&self->holdings, parts->amount.holding);

    if (!holding)
        return;
    write_holding(self, holding, parts->sample->time, true);
    holding->sample.weight = parts->sample->weight;
    holding->amount.size = parts->amount.size;
    if (holding->sample.weight)
        write_holding(self, holding, parts->sample->time, false);
    else
        destroy_holding(id_map_remove(&self->holdings, parts->amount.holding));
}

void amounts_write(struct amounts *amounts, const struct sample_parts *parts)
{
    if (parts->stack.count)
        write_parts(amounts, parts, parts->sample->time, false);
    else
        change(amounts, parts);
    if (parts->stack.count && parts->amount.holding)
        hold(amounts, parts);
    symbolizer_pause(amounts->symbolizer);
}

void amounts_repeat(struct amounts *amounts, uint64_t now)
{
    id_map_each (struct holding, holding, &amounts->holdings) {
        for (size_t i = 0; i < holding->depth; i++)
            symbolizer_expect(amounts->symbolizer, holding->stack[i]);
    }
    id_map_each (struct holding, holding, &amounts->holdings) {
        write_holding(amounts, holding, now > holding->sample.time ? now : holding->sample.time,
                      false);
        symbolizer_flush_if_full(amounts->symbolizer);
    }
}
