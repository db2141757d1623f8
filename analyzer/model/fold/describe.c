#include "analyzer/model/fold/describe.h"

#include <math.h>
#include <stdio.h>

#include "analyzer/model/fold/partial_counts.h"
#include "analyzer/model/fold/quality.h"
#include "lib/base/text.h"

enum {
    LISTED_NAMES = 3
};

/* How far stored calls may overshoot or miss --from and --to, in percent of the time between. */
static const double TOLERATED_MISFIT = 5;

static uint64_t calls_misfit(const struct draft *draft)
{
    return draft->tally->calls_misfit[0] + draft->tally->calls_misfit[1];
}

static const char *why_no_calls(const struct draft *draft)
{
    const struct selection *selection = draft->selection;
    const struct summary *summary = &draft->profile->summary;

    if (summary->imported_inputs)
        return "folded stacks and other tools' files hold no call counts";
    if (!summary->inputs_with_calls)
        return "calls were not counted; record with kiri-sampled --calls";
    if (summary->inputs_with_calls < summary->input_count)
        return "only some of the traces were recorded with --calls";
    if (draft->profile->metric.is_level)
        return "calls add up over time, while this metric is what was held at one moment";
    if (selection->focus.count || selection->ignore.count)
        return "calls are not counted by stack, so --focus and --ignore cannot apply to them";
    if (selection->threads.count || splits_processes(selection))
        return "calls are counted by process, so they cannot be split by thread or task";
    if (uncounted_is_whole_selection(draft))
        return "the selected processes were not counted";
    if (selection->time == TIME_WAITING)
        return "calls are not counted apart for --time waiting";
    if (selection->time_must_match_calls && selection->inline_frames)
        return "with --inline, time and calls would not describe the same functions";
    if (percent_of(calls_misfit(draft), summary->end - summary->start) > TOLERATED_MISFIT)
        return "calls are stored about once a second, and --from or --to falls between two "
               "counts; choose a longer time, or whole seconds from the start";
    return NULL;
}

static void decide_calls(struct draft *draft)
{
    struct profile *profile = draft->profile;
    const char *reason = why_no_calls(draft);

    profile->summary.no_calls_reason = reason ? reason : "";
    profile->has_calls = !reason;
    profile->has_callers =
        !reason && !draft->selection->cost_centres.count && !draft->selection->mine &&
        profile->summary.inputs_with_callers == profile->summary.inputs_with_calls;
    if (reason && profile->summary.inputs_with_calls)
        profile_warn(profile, "Calls are not shown: %s.", reason);
    if (!reason && calls_misfit(draft) >= MILLISECOND)
        profile_warn(profile,
                     "Calls are stored about once a second: the time that they cover differs "
                     "from the selected time by %s.",
                     format_duration(calls_misfit(draft)).text);
    if (!reason) {
        uncounted_mark_functions(draft);
    } else {
        vector_each (function, &draft->functions)
            function->coverage =
                (struct coverage){.inlined = function->coverage.inlined, .refusal = ""};
    }
}

static void write_source(const struct draft *draft, FILE *line)
{
    const struct summary *summary = &draft->profile->summary;

    fputs(summary->target, line);
    if (summary->input_count > 1)
        fprintf(line, ", first of %s inputs", format_count(summary->input_count).text);
    if (summary->host_count > 1)
        fprintf(line, " on %s hosts", format_count(summary->host_count).text);
    else if (*summary->host)
        fprintf(line, " on %s", summary->host);
    if (summary->start)
        fprintf(line, ", %s from %s", format_duration(summary->duration).text,
                format_clock(summary->start).text);
}

static void write_time(const struct draft *draft, FILE *line)
{
    const struct profile *profile = draft->profile;
    const struct weight *recorded = &profile->summary.recorded;

    fprintf(line, " at %s Hz: ", format_count(profile->summary.frequency).text);
    if (draft->selection->time != TIME_WAITING)
        fprintf(line, "%s on the CPU%s", format_duration(recorded->amount - recorded->waiting).text,
                profile->has_waiting ? " and " : "");
    if (profile->has_waiting)
        fprintf(line, "%s waiting", format_duration(recorded->waiting).text);
}

static void write_amount(const struct draft *draft, FILE *line)
{
    const struct profile *profile = draft->profile;
    const struct metric *metric = &profile->metric;
    const struct summary *summary = &profile->summary;
    const struct weight *recorded = &summary->recorded;
    struct quantity amount = profile_format_amount(profile, recorded->amount);

    if (summary->imported_inputs) {
        if (recorded->samples && unit_is_measured(metric->unit) && isfinite(recorded->variance))
            fprintf(line, "%s sample%s: ", format_count(recorded->samples).text,
                    plural(recorded->samples));
        fprintf(line, "%s %s", amount.text,
                metric->unit == UNIT_UNKNOWN   ? "in counts of no stated unit"
                : metric->unit == UNIT_SAMPLES ? "samples"
                                               : "in all");
        if (!metric_is_time(metric))
            fprintf(line, " (%s)", metric->noun);
        return;
    }
    fprintf(line, "%s sample%s", format_count(recorded->samples).text, plural(recorded->samples));
    if (metric_is_time(metric))
        write_time(draft, line);
    else
        fprintf(line, ": %s %s", amount.text, metric->name);
    if (metric->is_level)
        fputs(draft->selection->from.kind ? " at the end, and new since --from" : " at the end",
              line);
    if (summary->thread_count)
        fprintf(line, ", in %s thread%s", format_count(summary->thread_count).text,
                plural(summary->thread_count));
    if (summary->process_count > 1)
        fprintf(line, " of %s processes", format_count(summary->process_count).text);
}

static void write_quality(const struct draft *draft, FILE *line)
{
    const struct summary *summary = &draft->profile->summary;

    if (!summary->imported_inputs)
        fprintf(line, "%s lost, ", format_count(summary->lost).text);
    /* Other tools do not mark the stacks that they cut. */
    if (!summary->imported_inputs || summary->truncated.amount)
        fprintf(line, "%s truncated, ",
                format_share(summary->truncated.amount, summary->recorded.amount).text);
    fprintf(line, "%s unnamed",
            format_share(summary->unnamed.amount, summary->recorded.amount).text);
}

static void write_globs(FILE *line, const char *flag, const string_list *globs)
{
    vector_each (glob, globs) {
        AUTO_FREE char *shown = text_printable(*glob);

        fprintf(line, " %s '%s'", flag, shown);
    }
}

static void write_selection(const struct draft *draft, FILE *line)
{
    const struct selection *selection = draft->selection;
    const struct profile *profile = draft->profile;
    bool drops_stacks = selection->focus.count || selection->ignore.count;

    fputs("Selected by", line);
    vector_each (pid, &selection->pids)
        fprintf(line, " --pid %u", *pid);
    write_globs(line, "--thread", &selection->threads);
    write_globs(line, "--focus", &selection->focus);
    write_globs(line, "--ignore", &selection->ignore);
    write_globs(line, "--cost-centre", &selection->cost_centres);
    if (selection->mine)
        fputs(" --mine", line);
    if (selection->passes > 1)
        fprintf(line, " --per %s", format_count(selection->passes).text);
    if (drops_stacks || selection->passes > 1)
        fprintf(line, ": %s%s",
                profile_format_amount(profile, profile_weight(profile)->amount).text,
                selection->passes > 1 ? " a pass" : "");
    if (drops_stacks)
        fprintf(line, ", %s of the above",
                format_share(profile_weight(profile)->amount * selection->passes,
                             profile->summary.recorded.amount)
                    .text);
}

static void add_line(struct draft *draft, void (*write)(const struct draft *, FILE *))
{
    char *text;
    size_t size;
    FILE *line = open_memstream(&text, &size);

    if (!line)
        return;
    write(draft, line);
    fclose(line);
    vector_push(&draft->profile->summary.lines, profile_keep(draft->profile, text));
}

void describe_recording(struct draft *draft)
{
    assess_quality(draft);
    decide_calls(draft);
    add_line(draft, write_source);
    add_line(draft, write_amount);
    add_line(draft, write_quality);
}

/* The hottest functions whose calls are too low, since a table of calls has no room to say so. */
static void warn_of_low_counts(struct profile *profile)
{
    const struct function *hottest[LISTED_NAMES + 1] = {0};
    AUTO_FREE bool *in_tree = allocate(profile->functions.count, sizeof(bool));
    size_t count = 0;

    vector_each (node, &profile->nodes)
        in_tree[node->function] = true;
    vector_each (function, &profile->functions) {
        const struct coverage *coverage = &function->coverage;
        size_t place = count < LISTED_NAMES ? count : LISTED_NAMES;
        bool has_run = function->was_called || in_tree[function - profile->functions.items];

        if (!has_run || !coverage->counted || !(coverage->inlined || coverage->partial))
            continue;
        for (count++; place && hottest[place - 1]->body_amount < function->body_amount; place--)
            hottest[place] = hottest[place - 1];
        hottest[place] = function;
    }
    if (count)
        profile_warn(profile,
                     "Some calls of %s%s%s%s%s%s are missing, as they were inlined or made where "
                     "they were not counted; --format cprof marks each such function.",
                     hottest[0]->label, count > 1 ? ", " : "", count > 1 ? hottest[1]->label : "",
                     count > 2 ? ", " : "", count > 2 ? hottest[2]->label : "",
                     count > LISTED_NAMES ? " and others" : "");
}

static void warn_of_emptiness(const struct draft *draft)
{
    const struct selection *selection = draft->selection;
    struct profile *profile = draft->profile;
    bool nothing_recorded = weight_is_empty(&profile->summary.recorded) && !selection->from.kind &&
                            !selection->to.kind && !(profile->summary.features & TRACE_WALL);

    if (!nothing_recorded)
        profile_warn(profile, "No sample is left by the selection.");
    else if (metric_is_time(&profile->metric))
        profile_warn(profile, "There are no samples, so the target used next to no CPU time. "
                              "Record for longer, or with --wall to see where it waits.");
    else
        profile_warn(profile, "There are no samples of %s; one stands for about %s.",
                     profile->metric.noun, profile_format_amount(profile, profile->period).text);
}

void describe_selection(struct draft *draft)
{
    const struct selection *selection = draft->selection;
    struct profile *profile = draft->profile;

    profile->summary.narrowed = selection->pids.count || selection->threads.count ||
                                selection->focus.count || selection->ignore.count ||
                                selection->cost_centres.count || selection->mine ||
                                selection->passes > 1;
    if (profile->summary.narrowed)
        add_line(draft, write_selection);
    if (weight_is_empty(profile_weight(profile)))
        warn_of_emptiness(draft);
    else if (selection->mine && !has_any_of_mine(profile))
        profile_warn(profile, NONE_IS_MINE);
    warn_of_low_counts(profile);
}
