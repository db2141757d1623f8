#include "analyzer/input/load.h"

#include <sys/param.h>

#include "analyzer/input/files.h"
#include "analyzer/input/import.h"
#include "analyzer/input/trace.h"
#include "analyzer/model/fold/fold.h"

static bool choose_window(struct inputs *inputs, struct error *error)
{
    struct span starts = {UINT64_MAX, 0};

    vector_each (input, &inputs->list) {
        if (input->is_trace && !input->skipped)
            starts = (struct span){MIN(starts.from, input->start), input->start};
    }
    return !starts.to || tally_select_time(inputs->tally, starts, error);
}

static bool read_all(struct inputs *inputs, struct tally *before, struct error *error)
{
    struct tally *tally = inputs->tally;

    vector_each (input, &inputs->list) {
        if (!input->skipped && !inputs_open(inputs, input, error))
            return false;
        if (input->skipped)
            continue;
        if (!(input->reader ? read_trace(tally, input->reader, input->name, error)
                            : import_file(tally, before, input->file, input->name, error)))
            return false;
        input_close(input);
    }
    return tally->inputs.count || tally->inputs_without_metric;
}

static bool refuse_metric(const struct tally *tally, struct error *error)
{
    AUTO_FREE char *names = copy_string(TIME_METRIC);

    vector_each (metric, &tally->offered) {
        AUTO_FREE char *earlier = names;

        names = format_string("%s, %s", earlier, metric->name);
    }
    return fail(error, "cannot show the metric '%s': it was not recorded; there is only %s",
                tally->selection->metric, names);
}

/* Fails if what was asked for is in no input. */
static bool check_selection(const struct tally *tally, struct error *error)
{
    uint64_t features = 0, end = 0;
    bool any_selected = false;

    if (!tally->inputs.count)
        return refuse_metric(tally, error);
    vector_each (input, &tally->inputs) {
        struct span part;

        end = MAX(end, input->end);
        if (tally_selects_input(tally, input, &part)) {
            any_selected = true;
            features |= input->features;
        }
    }

    uint64_t start = tally->inputs.items[0].start;
    if (!any_selected)
        return fail(error, "cannot select that time: the recording runs for %s, from %s to %s",
                    format_duration(end - start).text, format_clock(start).text,
                    format_clock(end).text);
    if (tally->selection->time == TIME_WAITING && !(features & TRACE_WALL))
        return fail(error,
                    "cannot show waiting time: it was not recorded; use kiri-sampled --wall");
    return true;
}

bool load_profile(struct profile *profile, struct profile *before, const string_list *paths,
                  const struct selection *selection, const char *output, struct error *error)
{
    CLEANUP(tally_deinit) struct tally tally, earlier;
    CLEANUP(inputs_deinit) struct inputs inputs = {.tally = &tally};

    tally_init(&tally, selection);
    tally_init(&earlier, selection);
    if (!inputs_find(&inputs, paths, output, error) || !choose_window(&inputs, error) ||
        !read_all(&inputs, &earlier, error) || !check_selection(&tally, error))
        return false;
    stretches_finish(&tally.stretches);
    frame_tree_finish(&tally.frames);
    vector_deinit(&tally.stack_plus_one);
    if (!earlier.inputs.count)
        return fold(&tally, profile, error);

    if (!before || earlier.inputs.count < tally.inputs.count + tally.inputs_without_metric)
        return fail(error,
                    "cannot use %s with %s: it has two counts a line, so it is a comparison "
                    "already",
                    earlier.inputs.items[0].target, before ? "other inputs" : "--base");
    return fold(&tally, profile, error) && fold(&earlier, before, error);
}
