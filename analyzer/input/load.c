#include "analyzer/input/load.h"

#include <sys/param.h>

#include "analyzer/input/files.h"
#include "analyzer/input/folded.h"
#include "analyzer/input/trace.h"
#include "analyzer/model/fold.h"

static bool choose_window(struct inputs *inputs, struct error *error)
{
    struct tally *tally = inputs->tally;
    struct span starts = {UINT64_MAX, 0}, window;

    vector_each (input, &inputs->list) {
        if (input->is_trace && !input->skipped)
            starts = (struct span){MIN(starts.from, input->start), input->start};
    }
    tally->origin = starts.from;
    if (!starts.to)
        return true;
    if (!moments_resolve(tally->selection->from, tally->selection->to, starts, &window, error))
        return false;
    tally->from = window.from;
    tally->to = window.to;
    return true;
}

static bool read_all(struct inputs *inputs, struct error *error)
{
    struct tally *tally = inputs->tally;
    struct summary *summary = &tally->profile->summary;

    vector_each (input, &inputs->list) {
        if (!input->skipped && !inputs_open(inputs, input, error))
            return false;
        if (input->skipped)
            continue;
        tally->work_left = WORK_AN_INPUT;
        if (!(input->reader ? read_trace(tally, input->reader, input->name, error)
                            : read_folded(tally, input->file, input->name, error)))
            return false;
        input_close(input);
    }
    if (!tally->profile->timed && summary->input_count > summary->folded_inputs)
        return fail(error, "cannot add folded stacks to a trace, as their counts have no unit; "
                           "give it with --unit");
    if (!summary->input_count && tally->last_time)
        return fail(error, "cannot select that time: the recording runs for %s, from %s to %s",
                    format_duration(tally->last_time - tally->origin).text,
                    format_clock(tally->origin).text, format_clock(tally->last_time).text);
    if (tally->selection->time == TIME_WAITING && !(summary->features & TRACE_WALL))
        return fail(error,
                    "cannot show waiting time: it was not recorded; use kiri-sampled --wall");
    return summary->input_count != 0;
}

bool load_profile(struct profile *profile, const string_list *paths,
                  const struct selection *selection, const char *output, struct error *error)
{
    CLEANUP(tally_deinit) struct tally tally;
    CLEANUP(inputs_deinit) struct inputs inputs = {.tally = &tally};

    tally_init(&tally, profile, selection);
    return inputs_find(&inputs, paths, output, error) && choose_window(&inputs, error) &&
           read_all(&inputs, error) && fold(&tally, error);
}
