#include "daemon/instruments/calls/entries.h"

#include "daemon/inject/patch/patch.h"

enum {
    REPORTED_COUNTED = 1,
    REPORTED_REFUSED = 2,
};

struct outcome {
    const struct planned_function *function;
    const char *refusal; /* NULL if it is counted */
};

struct coverage_entry {
    struct entry entry;
    const struct counted_plan *plan;
    VECTOR(struct outcome) outcomes;
    bool lists_inlined;
};

static struct frame frame_of(const struct counted_plan *plan,
                             const struct planned_function *function)
{
    return (struct frame){&plan->file->object->code, .address = function->named_at};
}

static void write_coverage(struct entry *entry, struct symbolizer *symbolizer)
{
    struct coverage_entry *self = CONTAINER_OF(entry, struct coverage_entry, entry);

    vector_each (outcome, &self->outcomes)
        symbolizer_expect(symbolizer, frame_of(self->plan, outcome->function));
    vector_each (outcome, &self->outcomes) {
        uint32_t function =
            symbolizer_function(symbolizer, frame_of(self->plan, outcome->function));

        trace_write_coverage(symbolizer_writer(symbolizer),
                             &(struct trace_coverage){function, !outcome->refusal,
                                                      outcome->function->inlined,
                                                      outcome->refusal ?: ""});
        symbolizer_pause(symbolizer);
    }
    if (!self->lists_inlined)
        return;
    vector_each (function, &self->plan->table.only_inlined) {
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

    vector_deinit(&self->outcomes);
    free(self);
}

static struct coverage_entry *create_coverage(const struct counted_plan *plan, bool is_standing)
{
    struct coverage_entry *self = allocate(1, sizeof(*self));

    *self = (struct coverage_entry){{write_coverage, destroy_coverage, .standing = is_standing},
                                    .plan = plan};
    return self;
}

void post_coverage(struct recorder *recorder, struct counted_plan *plan, struct cursor troubles,
                   struct coverage_totals *totals)
{
    if (plan->is_reported && plan->is_fully_counted && !troubles.left)
        return;

    struct coverage_entry *self = create_coverage(plan, true);
    plan->is_fully_counted |= !troubles.left;
    vector_each (function, &plan->table.functions) {
        enum site_trouble trouble = function->refusal ? SITE_FINE : cursor_integer(&troubles, 1);
        struct outcome outcome = {function,
                                  trouble ? site_trouble_text(trouble) : function->refusal};
        uint8_t *reported = &plan->reported[function - plan->table.functions.items];
        uint8_t news = outcome.refusal ? REPORTED_REFUSED : REPORTED_COUNTED;

        if (!function->counted || (*reported & news))
            continue;
        *reported |= news;
        ++*(outcome.refusal ? &totals->refused : &totals->counted);
        vector_push(&self->outcomes, outcome);
    }
    self->lists_inlined = !plan->is_reported && plan->table.only_inlined.count;
    plan->is_reported = true;
    if (self->outcomes.count || self->lists_inlined)
        recorder_post(recorder, &self->entry);
    else
        destroy_coverage(&self->entry);
}

void post_gap(struct recorder *recorder, const struct counted_plan *plan,
              const struct planned_function *function, const char *reason)
{
    struct coverage_entry *self = create_coverage(plan, false);

    vector_push(&self->outcomes, (struct outcome){function, reason});
    recorder_post(recorder, &self->entry);
}

struct tally {
    struct frame function, caller;
    bool by_caller;
    uint64_t count;
};

struct calls_entry {
    struct entry entry;
    struct calls_news about;
    VECTOR(struct tally) tallies;
};

static void write_calls(struct entry *entry, struct symbolizer *symbolizer)
{
    struct calls_entry *self = CONTAINER_OF(entry, struct calls_entry, entry);

    vector_each (tally, &self->tallies) {
        symbolizer_expect(symbolizer, tally->function);
        if (tally->by_caller)
            symbolizer_expect(symbolizer, tally->caller);
    }
    vector_each (tally, &self->tallies) {
        struct trace_calls calls = {symbolizer_time(symbolizer, self->about.since),
                                    symbolizer_time(symbolizer, self->about.time), self->about.pid,
                                    symbolizer_function(symbolizer, tally->function),
                                    .count = tally->count};

        if (tally->by_caller)
            calls.caller = symbolizer_caller(symbolizer, tally->caller, calls.function);
        trace_write_calls(symbolizer_writer(symbolizer), &calls);
        symbolizer_pause(symbolizer);
    }
}

static void destroy_calls(struct entry *entry)
{
    struct calls_entry *self = CONTAINER_OF(entry, struct calls_entry, entry);

    vector_deinit(&self->tallies);
    free(self);
}

static struct frame caller_of(const struct counted_files *files, const struct call_row *row)
{
    if (!row->caller_file)
        return marker_frame(TRACE_UNKNOWN);
    return (struct frame){&files->numbered.items[row->caller_file - 1]->object->code,
                          .address = row->caller};
}

void post_calls(struct recorder *recorder, const struct counted_files *files, struct cursor news)
{
    struct calls_entry *self = allocate(1, sizeof(*self));
    bool lacks_callers = false;

    self->entry = (struct entry){write_calls, destroy_calls, .standing = false};
    cursor_copy(&news, &self->about, sizeof(self->about));

    const struct counted_plan *plan = counted_files_plan(files, self->about.plan);
    const struct planned_function **functions = plan->stubs.functions.items;
    AUTO_FREE uint64_t *totals = allocate(plan->stubs.functions.count, sizeof(*totals));
    for (struct call_row row; news.left;) {
        cursor_copy(&news, &row, sizeof(row));
        totals[row.stub] += row.count;
        if (functions[row.stub]->site.has_no_caller || !functions[row.stub]->counted)
            continue;
        lacks_callers |= files->callers && !row.by_caller;
        if (row.by_caller)
            vector_push(&self->tallies, (struct tally){frame_of(plan, functions[row.stub]),
                                                       caller_of(files, &row), true, row.count});
    }

    /* A count of 0 shows that the process is counted. */
    size_t by_caller = self->tallies.count;
    for (size_t i = 0; i < plan->stubs.functions.count; i++) {
        if (functions[i]->counted && (totals[i] || self->tallies.count == by_caller))
            vector_push(&self->tallies,
                        (struct tally){frame_of(plan, functions[i]), .count = totals[i]});
    }
    if (lacks_callers)
        recorder_warn(recorder,
                      "some calls into %s are counted without their callers, of which there "
                      "were too many; name fewer functions with --calls",
                      plan->file->object->file.path);
    recorder_post(recorder, &self->entry);
}
