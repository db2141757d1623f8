#include "analyzer/report/report.h"

#include <strings.h>
#include <sys/param.h>

static const struct report *const reports[] = {
    &top_report,     &eprof_report,  &fprof_report,      &cprof_report,     &tree_report,
    &callers_report, &lines_report,  &source_report,     &tables_report,    &waits_report,
    &stalls_report,  &folded_report, &json_report,       &rows_report,      &flamegraph_report,
    &html_report,    &pprof_report,  &speedscope_report, &callgrind_report,
};

size_t rows_to_show(const struct report_request *request, size_t available, size_t by_default)
{
    return MIN(available, request->limit ? request->limit : by_default);
}

const struct report *report_at(size_t index)
{
    return index < COUNT_OF(reports) ? reports[index] : NULL;
}

const struct profile *profile_of_metric(const struct report_request *request, const char *name)
{
    vector_each (profile, &request->companions) {
        if (strcmp(profile->metric.name, name) == 0)
            return profile;
    }
    return strcmp(request->profile->metric.name, name) == 0 ? request->profile : NULL;
}

const struct report *report_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        if (strcasecmp(reports[i]->name, name) == 0)
            return reports[i];
    }
    return NULL;
}
