#include "analyzer/model/quality.h"

#include "analyzer/model/names.h"

/* Percentages of the recorded time from which a warning is worth the reader's attention. */
static const double MUCH_UNNAMED = 5, MUCH_UNCOUNTED = 5;

static bool is_unnamed(const struct function *function)
{
    return function->kind == TRACE_UNNAMED || strcmp(function->name, TRACE_UNKNOWN) == 0;
}

static void warn_of_unnamed(struct profile *profile, const char *object, uint64_t time)
{
    struct quantity share = format_share(time, profile->summary.recorded.time);

    if (*object == '/')
        profile_warn(profile,
                     "%s of the time is in code of %s that has no symbols. Install its debug "
                     "symbols (on Debian, its package's -dbgsym) or use a build that is not "
                     "stripped, and record again.",
                     share.text, object);
    else
        profile_warn(profile,
                     "%s of the time is in code with no name%s%s. If a JIT compiler made it, have "
                     "that write a perf map (node --perf-basic-prof, python -X perf), and record "
                     "again.",
                     share.text, *object ? ", in " : "", object);
}

static void measure_unnamed(struct tally *tally)
{
    struct summary *summary = &tally->profile->summary;
    struct intern_table objects = {0};
    VECTOR(uint64_t) times = {0};
    size_t worst = 0;

    vector_each (stack, &tally->stacks) {
        const struct function *function =
            &tally->functions.items[frame_at(&tally->frames, stack->node).function];

        if (!is_unnamed(function))
            continue;

        uint32_t object = intern_string(&objects, function->object, NULL);
        vector_resize(&times, intern_count(&objects));
        times.items[object] += stack->weight.time;
        worst = times.items[object] > times.items[worst] ? object : worst;
        weight_add(&summary->unnamed, &stack->weight);
    }
    for (size_t object = 0; object < times.count && !summary->folded_inputs; object++) {
        uint64_t time = object == worst ? summary->unnamed.time : times.items[object];

        if (percent_of(time, summary->recorded.time) >= MUCH_UNNAMED)
            warn_of_unnamed(tally->profile, intern_key(&objects, object, NULL),
                            times.items[object]);
    }
    intern_deinit(&objects);
    vector_deinit(&times);
}

static void measure_truncated(struct tally *tally)
{
    struct profile *profile = tally->profile;
    struct summary *summary = &profile->summary;
    AUTO_FREE bool *truncated = allocate(intern_count(&tally->frames), sizeof(*truncated));
    uint64_t too_deep = tally->losses[TRACE_CUT_BY_MAX_STACK];

    for (uint32_t id = 1; id < intern_count(&tally->frames); id++) {
        struct frame frame = frame_at(&tally->frames, id);

        truncated[id] = truncated[frame.parent] ||
                        is_marker(&tally->functions.items[frame.function], TRACE_TRUNCATED);
    }
    vector_each (stack, &tally->stacks) {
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
                 "%s of the time is in stacks that lack their outer callers, under " TRACE_TRUNCATED
                 ".%s",
                 format_share(summary->truncated.time, summary->recorded.time).text, remedy);
}

static void warn_of_losses(struct tally *tally)
{
    static const char *const causes[] = {
        [TRACE_LOST_RING_FULL] =
            "the daemon did not keep up. Record with a lower --frequency or --max-stack",
        [TRACE_LOST_THROTTLED] = "the kernel throttled the timer (the number is an estimate). "
                                 "Record with a lower --frequency",
        [TRACE_LOST_MAPPINGS] = "it was not known what code was mapped at that moment",
        [TRACE_LOST_WAITS] = "the daemon did not keep up. Waiting time is too low",
    };

    for (size_t cause = 0; cause < COUNT_OF(causes); cause++) {
        uint64_t count = tally->losses[cause];

        tally->profile->summary.lost += count;
        if (count)
            profile_warn(tally->profile, "%s %s%s lost, as %s.", format_count(count).text,
                         cause == TRACE_LOST_WAITS ? "wait" : "sample",
                         count == 1 ? " was" : "s were", causes[cause]);
    }
}

/* Such as forked children: their time would make every call of the parent look slower. */
static void warn_of_uncounted_processes(struct tally *tally)
{
    uint64_t recorded = tally->profile->summary.recorded.time, uncounted = 0;

    vector_each (thread, &tally->threads) {
        if (!tally->processes.items[thread->process].has_calls)
            uncounted += thread->thread.weight.time;
    }
    if (tally->all_calls && percent_of(uncounted, recorded) >= MUCH_UNCOUNTED)
        profile_warn(tally->profile,
                     "%s of the time is in processes where no call was counted. Leave them out "
                     "with --pid before trusting the time per call.",
                     format_share(uncounted, recorded).text);
}

void assess_quality(struct tally *tally)
{
    uint64_t features = tally->profile->summary.features;

    warn_of_losses(tally);
    measure_truncated(tally);
    measure_unnamed(tally);
    warn_of_uncounted_processes(tally);
    if (tally->inputs_with_waiting && tally->selection->time != TIME_CPU &&
        tally->inputs_with_waiting < tally->profile->summary.input_count)
        profile_warn(tally->profile, "Only some of the inputs hold waiting time; --time cpu "
                                     "treats them all alike.");
    if (features & TRACE_PROBED)
        profile_warn(tally->profile, "Times are distorted: each call of a function under --table "
                                     "paid for a probe. Record again without it to judge time.");
}
