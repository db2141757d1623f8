/* One line a stack, with a count that is proportional to its time. */
#include <inttypes.h>

#include "analyzer/report/export/folded_stacks.h"
#include "analyzer/report/report.h"

struct folded_line {
    uint32_t node;
    uint64_t count;
};

static int compare_largest_first(const void *left, const void *right)
{
    const struct folded_line *first = left, *second = right;

    return COMPARE(second->count, first->count) ?: COMPARE(first->node, second->node);
}

/* Times become whole periods. Remainders carry over, so every subtree is right to within one. */
static void count_periods(struct folded_line *lines, size_t count, uint64_t period)
{
    uint64_t time = 0, periods = 0;

    for (size_t i = 0; i < count; i++) {
        time += lines[i].count;
        lines[i].count = divide_rounded(time, period) - periods;
        periods += lines[i].count;
    }
}

static bool write_folded(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;
    size_t count = profile->nodes.count;
    AUTO_FREE struct folded_line *lines = allocate(count, sizeof(*lines));
    CLEANUP(folded_stacks_deinit) struct folded_stacks stacks;
    bool counts_samples = profile->uniform && profile->passes == 1;
    uint64_t whole = profile_weight(profile)->time;

    folded_stacks_init(&stacks, profile);
    if (!counts_samples && whole && !divide_rounded(whole, profile->period))
        return fail(error,
                    "cannot write folded: it counts periods of %s, and the selected time is only "
                    "%s; select more, or leave out --per",
                    format_duration(profile->period).text, format_duration(whole).text);
    for (uint32_t id = 1; id < count; id++) {
        const struct weight *own = &profile->nodes.items[id].own;

        lines[id].node = id;
        lines[stacks.first_alike[id]].count += counts_samples ? own->samples : own->time;
    }
    if (!counts_samples)
        count_periods(lines, count, profile->period);
    if (request->sort == SORT_OWN)
        qsort(lines, count, sizeof(*lines), compare_largest_first);

    for (size_t i = 0; i < count && !ferror(out); i++) {
        if (lines[i].count)
            fprintf(out, "%s %" PRIu64 "\n", folded_stacks_line(&stacks, lines[i].node),
                    lines[i].count);
    }
    return true;
}

const struct report folded_report = {"folded", "one line a stack, for flame graph tools", 0,
                                     write_folded};
