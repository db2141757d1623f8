#include "daemon/calls/entries.h"

struct coverage_entry {
    struct entry entry;
    struct survey *survey;
    outcome_list outcomes;
    bool is_first;
};

static void write_outcome(struct symbolizer *symbolizer, struct object *object,
                          struct outcome outcome)
{
    struct frame start = {&object->code, .address = outcome.candidate->start};

    if (!outcome.candidate->counted)
        return;
    trace_write_coverage(symbolizer_writer(symbolizer),
                         &(struct trace_coverage){symbolizer_function(symbolizer, start),
                                                  !outcome.refusal, outcome.candidate->inlined,
                                                  outcome.refusal ? outcome.refusal : ""});
    symbolizer_pause(symbolizer);
}

static void write_coverage(struct entry *entry, struct symbolizer *symbolizer)
{
    struct coverage_entry *self = CONTAINER_OF(entry, struct coverage_entry, entry);
    const struct survey *survey = self->survey;

    vector_each (outcome, &self->outcomes)
        write_outcome(symbolizer, survey->object, *outcome);
    if (!self->is_first)
        return;
    vector_each (candidate, &survey->candidates) {
        if (candidate->refusal)
            write_outcome(symbolizer, survey->object,
                          (struct outcome){candidate, candidate->refusal});
    }
    vector_each (function, &survey->only_inlined) {
        struct trace_writer *writer = symbolizer_writer(symbolizer);

        trace_write_coverage(writer,
                             &(struct trace_coverage){trace_define_function(writer, function),
                                                      .inlined = true, "is inlined everywhere"});
        symbolizer_pause(symbolizer);
    }
}

static void destroy_coverage(struct entry *entry)
{
    struct coverage_entry *self = CONTAINER_OF(entry, struct coverage_entry, entry);

    survey_release(self->survey);
    vector_deinit(&self->outcomes);
    free(self);
}

void post_coverage(struct recorder *recorder, struct survey *survey, outcome_list *outcomes,
                   bool is_first)
{
    struct coverage_entry *self = allocate(1, sizeof(*self));

    atomic_fetch_add(&survey->references, 1);
    *self = (struct coverage_entry){
        {write_coverage, destroy_coverage, .standing = true}, survey, *outcomes, is_first};
    *outcomes = (outcome_list){0};
    recorder_post(recorder, &self->entry);
}

struct tally {
    uint64_t function; /* its address in the entry's object */
    bool by_caller;
    struct frame caller; /* holds its code */
    uint64_t count;
};

struct calls_entry {
    struct entry entry;
    struct object *object;
    pid_t pid;
    uint64_t since, time;
    VECTOR(struct tally) tallies;
};

static void write_calls(struct entry *entry, struct symbolizer *symbolizer)
{
    struct calls_entry *self = CONTAINER_OF(entry, struct calls_entry, entry);

    vector_each (tally, &self->tallies) {
        struct frame start = {&self->object->code, .address = tally->function};
        struct trace_calls calls = {symbolizer_time(symbolizer, self->since),
                                    symbolizer_time(symbolizer, self->time), self->pid,
                                    symbolizer_function(symbolizer, start), .count = tally->count};

        if (tally->by_caller)
            calls.caller = symbolizer_caller(symbolizer, tally->caller, calls.function);
        trace_write_calls(symbolizer_writer(symbolizer), &calls);
        symbolizer_pause(symbolizer);
    }
}

static void destroy_calls(struct entry *entry)
{
    struct calls_entry *self = CONTAINER_OF(entry, struct calls_entry, entry);

    vector_each (tally, &self->tallies)
        code_release(tally->caller.code);
    vector_deinit(&self->tallies);
    code_release(&self->object->code);
    free(self);
}

static struct frame caller_frame(const struct address_space *space, uint64_t return_address)
{
    const struct mapping *mapping = address_space_find(space, return_address - 1);

    if (!mapping)
        return marker_frame(TRACE_UNKNOWN);
    return (struct frame){code_retain(&mapping->object->code),
                          .address = return_address - 1 - mapping->bias};
}

bool post_calls(struct recorder *recorder, pid_t pid, struct arena *arena,
                const struct address_space *space, uint64_t now)
{
    struct calls_entry *self = allocate(1, sizeof(*self));
    AUTO_FREE uint64_t *totals = allocate(arena->candidates.count, sizeof(*totals));
    const struct candidate **candidates = arena->candidates.items;
    increase_list increases = {0};
    bool all_have_callers = true;

    code_retain(&arena->object->code);
    *self = (struct calls_entry){{write_calls, destroy_calls, .standing = false},
                                 arena->object,
                                 pid,
                                 arena->taken,
                                 .time = now > arena->taken ? now : arena->taken};
    arena->taken = self->time;
    counters_take(&arena->counters, &increases);
    vector_each (increase, &increases)
        totals[increase->stub] += increase->count;
    for (size_t i = 0; i < arena->candidates.count; i++) {
        if (totals[i])
            vector_push(&self->tallies, (struct tally){candidates[i]->start, .count = totals[i]});
    }
    vector_each (increase, &increases) {
        all_have_callers &= increase->by_caller;
        if (increase->by_caller)
            vector_push(&self->tallies,
                        (struct tally){candidates[increase->stub]->start, true,
                                       caller_frame(space, increase->return_address),
                                       increase->count});
    }
    vector_deinit(&increases);
    recorder_post(recorder, &self->entry);
    return all_have_callers;
}
