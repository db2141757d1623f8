#include "analyzer/companions.h"

#include <sys/stat.h>

#include "analyzer/input/load.h"

enum {
    MAX_COMPANIONS = 12
};

static bool can_be_read_again(const string_list *paths)
{
    struct stat status;

    vector_each (path, paths) {
        if (strcmp(*path, "-") == 0 || stat(*path, &status) != 0 ||
            !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
            return false;
    }
    return true;
}

static bool is_wanted(const char *name, const struct profile *profile, unsigned traits)
{
    if (strcmp(name, profile->metric.name) == 0)
        return false;
    return (traits & REPORT_METRICS) ||
           (metric_is_time(&profile->metric) &&
            (strcmp(name, TRACE_ALLOCATED) == 0 || strcmp(name, TRACE_LIVE) == 0));
}

void companions_load(profile_list *companions, const struct profile *profile,
                     const struct options *options)
{
    const struct summary *summary = &profile->summary;
    struct selection selection = options->selection;

    if (!(options->report->traits & (REPORT_MEMORY | REPORT_METRICS)) || options->bases.count ||
        !summary->metrics.count || summary->imported_inputs || !can_be_read_again(&options->inputs))
        return;
    selection.time = TIME_BOTH;
    selection.may_be_empty = true;
    for (size_t i = 0; i <= summary->metrics.count && companions->count < MAX_COMPANIONS; i++) {
        struct profile companion = {0};
        struct error ignored;

        selection.metric = i ? summary->metrics.items[i - 1].name : NULL;
        if (is_wanted(selection.metric ?: TIME_METRIC, profile, options->report->traits) &&
            load_profile(&companion, NULL, &options->inputs, &selection, options->output, &ignored))
            vector_push(companions, companion);
        else
            profile_deinit(&companion);
    }
}

void companions_deinit(profile_list *companions)
{
    vector_each (profile, companions)
        profile_deinit(profile);
    vector_deinit(companions);
}
