#include "daemon/inject/guardian/erlang_counts.h"

#include <sys/param.h>

#include "daemon/inject/guardian/news.h"
#include "objects/tables/names.h"

void erlang_counts_deinit(struct erlang_counts *self)
{
    vector_each (counted, &self->pools) {
        vector_each (function, &counted->functions)
            code_release(&function->module->code);
        vector_deinit(&counted->functions);
        counters_release(counted->pool.counters);
    }
    vector_deinit(&self->pools);
    intern_deinit(&self->rows);
    vector_deinit(&self->counts);
}

void callable_write(struct beam_callable callable, byte_vector *bytes)
{
    struct trace_function function = beam_module_describe(callable.module, callable.function);

    function_write(&function, bytes);
}

/* The frame that a sample would show above the callee. False at the bottom of a stack. */
static bool find_caller(struct erlang_counts *self, uint64_t pc, struct beam_callable callee,
                        struct frame *caller)
{
    struct beam_catalogue *catalogue = self->tails->catalogue;
    struct beam_module *module = beam_catalogue_find(catalogue, pc, catalogue->read_at);
    const struct beam_function *function =
        module ? beam_module_function_at(module, pc - module->base) : NULL;

    if (!function || function->role != BEAM_FUNCTION)
        return false;

    const struct beam_transfer *call = beam_module_call_before(module, pc, catalogue->memory);
    frames gap = call ? beam_tails_between(self->tails, call, 0, callee) : (frames){0};
    *caller = gap.count ? gap.items[0] : (struct frame){&module->code, {function->entry}};
    return true;
}

static void add_row(struct erlang_counts *self, struct beam_callable callee,
                    const struct frame *caller, uint64_t count)
{
    AUTO_BYTES row = {0};
    named_frames names = {0};

    callable_write(callee, &row);
    bytes_add_varint(&row, caller != NULL);
    if (caller) {
        caller->code->operations->name(caller->code, caller->address, &names);
        function_write(&names.items[0].function, &row);
        vector_deinit(&names);
    }

    uint32_t id = intern(&self->rows, row.items, row.count, NULL);
    vector_resize(&self->counts, intern_count(&self->rows));
    self->counts.items[id] += count;
}

void erlang_counts_gather(struct erlang_counts *self)
{
    increase_list increases = {0};
    struct frame caller;

    beam_tails_begin(self->tails);
    vector_each (counted, &self->pools) {
        increases.count = 0;
        counters_take(counted->pool.counters, &increases);
        vector_each (increase, &increases) {
            if (increase->stub >= counted->functions.count)
                continue;

            struct beam_callable callee = counted->functions.items[increase->stub];
            add_row(self, callee, NULL, increase->count);
            if (increase->by_caller && find_caller(self, increase->return_address, callee, &caller))
                add_row(self, callee, &caller, increase->count);
        }
    }
    vector_deinit(&increases);
}

void erlang_counts_report(struct erlang_counts *self, uint64_t now)
{
    struct calls_news news = {self->pid, 0, self->reported, MAX(now, self->reported)};
    AUTO_BYTES bytes = {0};
    size_t size;

    if (!self->pools.count || !self->pools.items[0].functions.count)
        return;
    erlang_counts_gather(self);

    /* A count of 0 shows that the process is counted. */
    add_row(self, self->pools.items[0].functions.items[0], NULL, 0);
    bytes_add_string(&bytes, self->tails->catalogue->object);
    for (uint32_t id = 0; id < self->counts.count; id++) {
        const void *row = intern_key(&self->rows, id, &size);

        bytes_add_varint(&bytes, self->counts.items[id]);
        bytes_add(&bytes, row, size);
    }
    news_post(NEWS_NAMED_CALLS, &news, sizeof(news), bytes.items, bytes.count);
    intern_clear(&self->rows);
    self->counts.count = 0;
    self->reported = news.time;
}
