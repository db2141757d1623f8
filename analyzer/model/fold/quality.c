#include "analyzer/model/fold/quality.h"

#include "analyzer/model/names/names.h"

/* Percentages of the recorded amount from which a warning is worth the reader's attention. */
static const double MUCH_UNNAMED = 5, MUCH_UNCOUNTED = 5, MUCH_HIDDEN = 5;

/* Its module is known, which makes it Haskell's, but only its address stands for its name. */
static bool is_unexported(const struct function *function)
{
    return function->kind == TRACE_HASKELL &&
           strncmp(function->name, TRACE_UNEXPORTED, strlen(TRACE_UNEXPORTED)) == 0;
}

static bool is_unnamed(const struct function *function)
{
    return function->kind == TRACE_UNNAMED || strcmp(function->name, TRACE_UNKNOWN) == 0;
}

static const char *verb_for(const struct profile *profile)
{
    return metric_is_plural(&profile->metric) ? "are" : "is";
}

static void warn_of_unnamed(struct profile *profile, const char *object, uint64_t amount)
{
    struct quantity share = format_share(amount, profile->summary.recorded.amount);

    if (*object == '/')
        profile_warn(profile,
                     "%s of the %s %s in code of %s that has no symbols. Install its debug "
                     "symbols (on Debian, its package's -dbgsym) or set DEBUGINFOD_URLS, and run "
                     "kiri-symbolize on the trace.",
                     share.text, profile->metric.noun, verb_for(profile), object);
    else
        profile_warn(profile,
                     "%s of the %s %s in code with no name%s%s. If a JIT compiler made it, have "
                     "that write a perf map, and record "
                     "again.",
                     share.text, profile->metric.noun, verb_for(profile), *object ? ", in " : "",
                     object);
}

static void measure_unnamed(struct draft *draft)
{
    struct summary *summary = &draft->profile->summary;
    struct intern_table objects = {0};
    VECTOR(uint64_t) amounts = {0};
    struct weight unexported = {0}, in_libraries = {0};
    size_t worst = 0;

    vector_each (stack, &draft->stacks) {
        const struct function *function =
            &draft->functions.items[frame_at(&draft->tally->frames, stack->node).function];

        if (is_unexported(function))
            weight_add(function->origin == ORIGIN_MINE ? &unexported : &in_libraries,
                       &stack->weight);
        if (!is_unnamed(function))
            continue;

        uint32_t object = intern_string(&objects, function->object, NULL);
        vector_resize(&amounts, intern_count(&objects));
        amounts.items[object] += stack->weight.amount;
        worst = amounts.items[object] > amounts.items[worst] ? object : worst;
        weight_add(&summary->unnamed, &stack->weight);
    }
    for (size_t object = 0; object < amounts.count && !summary->imported_inputs; object++) {
        uint64_t amount = object == worst ? summary->unnamed.amount : amounts.items[object];

        if (percent_of(amount, summary->recorded.amount) >= MUCH_UNNAMED)
            warn_of_unnamed(draft->profile, intern_key(&objects, object, NULL),
                            amounts.items[object]);
    }
    weight_add(&summary->unnamed, &unexported);
    weight_add(&summary->unnamed, &in_libraries);
    if (percent_of(unexported.amount, summary->recorded.amount) >= MUCH_UNNAMED)
        profile_warn(
            draft->profile,
            "%s of the %s %s in Haskell functions that have no name, shown as " TRACE_UNEXPORTED
            "ADDRESS. Export them, or compile with -g.",
            format_share(unexported.amount, summary->recorded.amount).text,
            draft->profile->metric.noun, verb_for(draft->profile));
    intern_deinit(&objects);
    vector_deinit(&amounts);
}

static void measure_truncated(struct draft *draft)
{
    struct profile *profile = draft->profile;
    struct summary *summary = &profile->summary;
    AUTO_FREE bool *truncated = allocate(frame_count(&draft->tally->frames), sizeof(*truncated));
    uint64_t too_deep = draft->tally->losses[TRACE_CUT_BY_MAX_STACK];

    for (uint32_t id = 1; id < frame_count(&draft->tally->frames); id++) {
        struct frame frame = frame_at(&draft->tally->frames, id);

        truncated[id] = truncated[frame.parent] ||
                        is_marker(&draft->functions.items[frame.function], TRACE_TRUNCATED);
    }
    vector_each (stack, &draft->stacks) {
        if (truncated[stack->node])
            weight_add(&summary->truncated, &stack->weight);
    }
    if (weight_is_empty(&summary->truncated))
        return;

    AUTO_FREE char *remedy =
        too_deep ? format_string(" %s sample%s had more than %s of stack: record with a larger "
                                 "--max-stack.",
                                 format_count(too_deep).text, plural(too_deep),
                                 format_size(summary->max_stack).text)
                 : copy_string("");
    profile_warn(profile,
                 "%s of the %s %s in stacks that lack their outer callers, under " TRACE_TRUNCATED
                 ".%s",
                 format_share(summary->truncated.amount, summary->recorded.amount).text,
                 profile->metric.noun, verb_for(profile), remedy);
}

static void warn_of_hidden_callers(struct draft *draft)
{
    struct profile *profile = draft->profile;
    AUTO_FREE bool *is_below = allocate(frame_count(&draft->tally->frames), sizeof(*is_below));
    uint64_t amount = 0;

    for (uint32_t id = 1; id < frame_count(&draft->tally->frames); id++) {
        struct frame frame = frame_at(&draft->tally->frames, id);
        const struct function *function = &draft->tally->functions.items[frame.function];

        is_below[id] =
            is_below[frame.parent] ||
            (function->kind == TRACE_MARKER && strcmp(function->package, TRACE_OWN_PACKAGE) == 0);
    }
    vector_each (stack, &draft->stacks)
        amount += is_below[stack->node] ? stack->weight.amount : 0;
    if (percent_of(amount, profile->summary.recorded.amount) >= MUCH_HIDDEN)
        profile_warn(profile,
                     "%s of the %s %s under " TRACE_MAYBE_VIA
                     "...], where a caller of yours left no frame "
                     "and the code allows several. Their totals may be too low; --format callers "
                     "names them.",
                     format_share(amount, profile->summary.recorded.amount).text,
                     profile->metric.noun, verb_for(profile));
}

static void warn_of_losses(struct draft *draft)
{
    static const char *const causes[] = {
        [TRACE_LOST_RING_FULL] =
            "the daemon did not keep up. Record with a lower --frequency or --max-stack",
        [TRACE_LOST_THROTTLED] = "the kernel throttled the timer (the number is an estimate). "
                                 "Record with a lower --frequency",
        [TRACE_LOST_MAPPINGS] = "it was not known what code was mapped at that moment",
        [TRACE_LOST_WAITS] = "the daemon did not keep up. Waiting time is too low",
        [TRACE_LOST_UNTRACKED] = "it could not be seen whether those blocks were freed. They are "
                                 "left out; a larger --alloc=BYTES follows more memory",
    };

    for (size_t cause = 0; cause < COUNT_OF(causes); cause++) {
        uint64_t count = causes[cause] ? draft->tally->losses[cause] : 0;

        draft->profile->summary.lost += count;
        if (count)
            profile_warn(draft->profile, "%s %s%s lost, as %s.", format_count(count).text,
                         cause == TRACE_LOST_WAITS ? "wait" : "sample",
                         count == 1 ? " was" : "s were", causes[cause]);
    }
}

static void warn_of_uncounted_processes(struct draft *draft)
{
    uint64_t recorded = draft->profile->summary.recorded.amount, uncounted = 0;
    const char *noun = draft->profile->metric.noun;

    vector_each (thread, &draft->threads) {
        if (!draft->tally->processes.items[thread->process].has_calls)
            uncounted += thread->thread.weight.amount;
    }
    if (draft->tally->all_calls && percent_of(uncounted, recorded) >= MUCH_UNCOUNTED)
        profile_warn(draft->profile,
                     "%s of the %s %s in processes that were not counted. Leave them out "
                     "with --pid to see the %s per call of their functions.",
                     format_share(uncounted, recorded).text, noun, verb_for(draft->profile), noun);
}

void assess_quality(struct draft *draft)
{
    const struct summary *summary = &draft->profile->summary;

    warn_of_losses(draft);
    measure_truncated(draft);
    measure_unnamed(draft);
    warn_of_hidden_callers(draft);
    warn_of_uncounted_processes(draft);
    if (summary->inputs_with_waiting && draft->selection->time != TIME_CPU &&
        summary->inputs_with_waiting < summary->input_count)
        profile_warn(draft->profile, "Only some of the inputs hold waiting time; --time cpu "
                                     "treats them all alike.");
    if (summary->features & TRACE_PROBED)
        profile_warn(draft->profile, "Times are distorted: each call of a function under --table "
                                     "paid for a probe. Record again without it to judge time.");
}
