#include "analyzer/model/profile.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

struct table_outcome step_outcome(const struct table *table, size_t step)
{
    uint64_t lookups = table->steps.items[step].statistics.lookups;
    uint64_t fresh = table->steps.items[step].statistics.insertions;

    return (struct table_outcome){lookups, lookups - MIN(lookups, fresh + table->unplaced), fresh};
}

void table_list_deinit(table_list *tables)
{
    vector_each (table, tables)
        vector_deinit(&table->steps);
    vector_deinit(tables);
}

void profile_deinit(struct profile *profile)
{
    vector_deinit(&profile->functions);
    vector_deinit(&profile->threads);
    vector_deinit(&profile->nodes);
    free(profile->node_weights);
    vector_deinit(&profile->stacks);
    vector_deinit(&profile->calls);
    vector_deinit(&profile->charges);
    vector_deinit(&profile->curve);
    delays_deinit(&profile->delays);
    table_list_deinit(&profile->tables);
    vector_deinit(&profile->timeline.cells);
    vector_deinit(&profile->summary.lines);
    vector_deinit(&profile->summary.warnings);
    vector_deinit(&profile->summary.metrics);
    string_pool_release(profile->strings);
    string_pool_release(profile->tally_strings);
}

const char *profile_keep(struct profile *profile, char *text)
{
    return string_pool_keep(profile->strings, text);
}

void profile_warn(struct profile *profile, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vector_push(&profile->summary.warnings,
                profile_keep(profile, format_arguments(format, arguments)));
    va_end(arguments);
}

struct quantity profile_format_amount(const struct profile *profile, uint64_t amount)
{
    return unit_words(profile->metric.unit)->format(amount);
}

struct interval share_interval(const struct profile *profile, const struct weight *part)
{
    return metric_is_time(&profile->metric) ? even_share_interval(part, profile_weight(profile))
                                            : uneven_share_interval(part, profile_weight(profile));
}

uint32_t profile_path(const struct profile *profile, uint32_t node, uint32_t *path)
{
    const struct node *nodes = profile->nodes.items;

    for (uint32_t frame = node; frame; frame = nodes[frame].parent)
        path[nodes[frame].depth - 1] = frame;
    return nodes[node].depth;
}

bool has_any_of_mine(const struct profile *profile)
{
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        if (node_function(profile, id)->origin == ORIGIN_MINE)
            return true;
    }
    vector_each (charge, &profile->charges) {
        if (profile->functions.items[charge->function].origin == ORIGIN_MINE)
            return true;
    }
    return false;
}
