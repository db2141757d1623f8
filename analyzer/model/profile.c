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

void profile_deinit(struct profile *profile)
{
    vector_each (table, &profile->tables)
        vector_deinit(&table->steps);
    vector_each (string, &profile->strings)
        free(*string);
    vector_deinit(&profile->functions);
    vector_deinit(&profile->threads);
    vector_deinit(&profile->nodes);
    vector_deinit(&profile->stacks);
    vector_deinit(&profile->calls);
    vector_deinit(&profile->tables);
    vector_deinit(&profile->timeline.cells);
    vector_deinit(&profile->summary.lines);
    vector_deinit(&profile->summary.warnings);
    vector_deinit(&profile->strings);
}

const char *profile_keep(struct profile *profile, char *text)
{
    vector_push(&profile->strings, text);
    return text;
}

void profile_warn(struct profile *profile, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vector_push(&profile->summary.warnings,
                profile_keep(profile, format_arguments(format, arguments)));
    va_end(arguments);
}

struct quantity profile_format_time(const struct profile *profile, uint64_t time)
{
    return profile->timed ? format_duration(time) : format_count(time);
}

uint32_t profile_path(const struct profile *profile, uint32_t node, uint32_t *path)
{
    const struct node *nodes = profile->nodes.items;

    for (uint32_t frame = node; frame; frame = nodes[frame].parent)
        path[nodes[frame].depth - 1] = frame;
    return nodes[node].depth;
}
