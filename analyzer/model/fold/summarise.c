#include "analyzer/model/fold/summarise.h"

#include <sys/param.h>

static void add_recording(struct summary *summary, const struct tally_input *input,
                          struct span selected)
{
    summary->start = summary->start ? MIN(summary->start, selected.from) : selected.from;
    summary->end = MAX(summary->end, selected.to);
    summary->duration += selected.to - selected.from;
    summary->frequency = MAX(summary->frequency, input->frequency);
    summary->max_stack = MAX(summary->max_stack, input->max_stack);
    summary->features |= input->features;
    summary->inputs_with_calls += (input->features & TRACE_CALLS) != 0;
    summary->inputs_with_callers += (input->features & TRACE_CALLERS) != 0;
    summary->inputs_with_waiting += (input->features & TRACE_WALL) != 0;
    summary->unfinished_inputs += input->unfinished;
}

static void add_inputs(struct profile *profile, const struct tally *tally)
{
    struct summary *summary = &profile->summary;
    CLEANUP(intern_deinit) struct intern_table hosts = {0};

    summary->target = summary->host = "";
    profile->uniform = !tally->uneven;
    vector_each (input, &tally->inputs) {
        struct span selected;

        summary->damaged_inputs += input->damaged;
        summary->lost += input->damaged_samples;
        if (!input->imported)
            summary->origin = MIN(summary->origin ?: UINT64_MAX, input->start);
        if (!tally_selects_input(tally, input, &selected))
            continue;
        if (!summary->input_count++) {
            summary->target = input->target;
            summary->host = input->host;
            summary->recording = input->recording;
        }
        if ((profile->period && profile->period != input->period) ||
            (input->features & TRACE_NO_KERNEL))
            profile->uniform = false;
        profile->period = profile->period ? MIN(profile->period, input->period) : input->period;
        summary->imported_inputs += input->imported;
        if (!input->imported) {
            add_recording(summary, input, selected);
            intern_string(&hosts, input->host, NULL);
        }
    }
    summary->host_count = intern_count(&hosts);
}

/* A late tick now and then changes no share. Samples that were thinned do. */
static bool has_heavy_samples(const struct profile *profile, const struct tally *tally)
{
    enum {
        LEAST_PERIODS = 8,
        LEAST_PART = 100
    };

    return tally->surplus / LEAST_PERIODS > profile->period &&
           tally->surplus > profile->summary.recorded.amount / LEAST_PART;
}

static void add_threads(struct draft *draft)
{
    struct summary *summary = &draft->profile->summary;
    struct intern_table threads = {0}, processes = {0};

    vector_each (thread, &draft->threads) {
        uint32_t key[] = {thread->process, thread->thread.tid};

        weight_add(&summary->recorded, &thread->thread.weight);
        if (thread->process && !weight_is_empty(&thread->thread.weight)) {
            intern(&processes, key, sizeof(key[0]), NULL);
            intern(&threads, key, sizeof(key), NULL);
        }
    }
    draft->profile->uniform &= !has_heavy_samples(draft->profile, draft->tally);
    summary->process_count = intern_count(&processes);
    summary->thread_count = intern_count(&threads);
    intern_deinit(&threads);
    intern_deinit(&processes);
}

static void pass_on_notes(struct profile *profile, const struct tally *tally)
{
    for (uint32_t id = 0; id < intern_count(&tally->notes); id++)
        profile_warn(profile, "%s",
                     id < MAX_NOTES
                         ? (const char *)intern_key(&tally->notes, id, NULL)
                         : "The inputs have further warnings; analyze fewer at once to see them.");
    if (tally->inputs_without_metric)
        profile_warn(profile, "Left out %s input%s that did not record %s.",
                     format_count(tally->inputs_without_metric).text,
                     plural(tally->inputs_without_metric), profile->metric.name);
}

void summarise_inputs(struct draft *draft)
{
    const struct tally *tally = draft->tally;
    struct profile *profile = draft->profile;

    add_inputs(profile, tally);
    add_threads(draft);
    pass_on_notes(profile, tally);
    vector_append(&profile->summary.metrics, tally->offered.items, tally->offered.count);
    profile->has_waiting =
        (profile->summary.features & TRACE_WALL) && draft->selection->time != TIME_CPU;
}
