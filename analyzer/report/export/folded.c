/* One line a stack, with a count that is proportional to its amount. */
#include <inttypes.h>

#include "analyzer/model/names/names.h"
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

/* Whether each line's last name ends in a number, so that the text would read as differential. */
static bool seems_to_have_two_counts(const struct profile *profile, const struct folded_line *lines)
{
    for (size_t i = 0; i < profile->nodes.count; i++) {
        const char *space = strrchr(folded_name(node_function(profile, lines[i].node)), ' ');

        if (lines[i].count && (!space || !is_folded_count(space + 1)))
            return false;
    }
    return true;
}

static bool write_folded(const struct report_request *request, FILE *out, struct error *error)
{
    const struct profile *profile = request->profile;
    size_t count = profile->nodes.count;
    AUTO_FREE struct folded_line *lines = allocate(count, sizeof(*lines));
    CLEANUP(folded_stacks_deinit) struct folded_stacks stacks;
    bool counts_samples = profile->uniform && profile->passes == 1;
    bool counts_periods = !counts_samples && metric_is_time(&profile->metric);
    uint64_t whole = profile_weight(profile)->amount;

    folded_stacks_init(&stacks, profile);
    if (counts_periods && whole && !divide_rounded(whole, profile->period))
        return fail(error,
                    "cannot write folded: it counts periods of %s, and the selected time is only "
                    "%s; select more, or leave out --per",
                    format_duration(profile->period).text, format_duration(whole).text);
    for (uint32_t id = 1; id < count; id++) {
        const struct weight *own = profile->nodes.items[id].own;

        lines[id].node = id;
        lines[stacks.first_alike[id]].count += counts_samples ? own->samples : own->amount;
    }
    if (counts_periods)
        count_periods(lines, count, profile->period);
    if (request->sort == SORT_OWN)
        qsort(lines, count, sizeof(*lines), compare_largest_first);

    bool escapes_last_space = seems_to_have_two_counts(profile, lines);
    for (size_t i = 0; i < count && !ferror(out); i++) {
        if (!lines[i].count)
            continue;

        const char *stack = folded_stacks_line(&stacks, lines[i].node);
        const char *space = escapes_last_space ? strrchr(stack, ' ') : NULL;
        if (space)
            fprintf(out, "%.*s\\x20", (int)(space - stack), stack);
        fprintf(out, "%s %" PRIu64 "\n", space ? space + 1 : stack, lines[i].count);
    }
    return true;
}

const struct report folded_report = {"folded", "one line a stack, for flame graph tools", 0,
                                     write_folded};
