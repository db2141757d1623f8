#include "analyzer/report/web/delay_data.h"

#include <sys/param.h>

#include "analyzer/report/delay_texts.h"
#include "analyzer/report/json_texts.h"

enum {
    ROWS_OF_A_KIND = 20,
    DETAILS_OF_A_ROW = 5,
    STALL_ROWS = 15,
};

static json_t *wait_json(const struct profile *profile, const struct wait_row *row)
{
    AUTO_FREE char *locks = locks_text(row);
    AUTO_FREE char *wakers = wakers_text(profile, row);
    CLEANUP(sentence_list_deinit)
    sentence_list details = wait_details(profile, row, DETAILS_OF_A_ROW);

    return json_pack("{sI sI sI ss ss ss ss ss so}", "time", (json_int_t)row->time, "count",
                     (json_int_t)row->count, "longest", (json_int_t)row->longest, "reason",
                     wait_row_reason(row), "group",
                     row->group ? profile->functions.items[row->group].label : "", "label",
                     profile->functions.items[row->function].label, "locks", locks, "wakers",
                     wakers, "details", json_texts((const char **)details.items, details.count));
}

json_t *waits_json(const struct profile *profile)
{
    json_t *kinds = json_array();

    if (!profile->has_waiting || !(profile->summary.features & TRACE_REASONS))
        return kinds;
    for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++) {
        json_t *rows = json_array();
        int omitted = 0;

        vector_each (row, &profile->delays.waits) {
            if (row->kind == kind && json_array_size(rows) < ROWS_OF_A_KIND)
                json_array_append_new(rows, wait_json(profile, row));
            else
                omitted += row->kind == kind;
        }
        json_array_append_new(kinds,
                              json_pack("{ss sI so si}", "title", wait_kind_title(kind), "time",
                                        (json_int_t)profile->delays.time_by_kind[kind], "rows",
                                        rows, "omitted", omitted));
    }
    return kinds;
}

/* 0 if the timeline has no lane for it. */
static int lane_of(const struct profile *profile, const struct stall *stall)
{
    for (size_t i = 1; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];

        if (thread->pid == stall->pid && thread->tid == stall->tid &&
            strcmp(thread->host, stall->host) == 0)
            return (int)i;
    }
    return 0;
}

static json_t *stall_json(const struct profile *profile, const struct stall *stall)
{
    const struct timeline *timeline = &profile->timeline;
    uint64_t since = stall->since - MIN(stall->since, timeline->start);
    uint64_t until = stall->until - MIN(stall->until, timeline->start);
    uint64_t first = MIN(since / timeline->width, timeline->bucket_count - 1);
    uint64_t end = MIN(MAX(howmany(until, timeline->width), first + 1), timeline->bucket_count);
    AUTO_FREE char *trail = trail_text(profile, &stall->trail);
    AUTO_FREE char *options = stall_options(profile, stall);

    return json_pack("{sI sI sI sI si s[II] ss sI ss ss ss}", "length",
                     (json_int_t)(stall->until - stall->since), "usual", (json_int_t)stall->usual,
                     "waiting", (json_int_t)stall->waiting, "start",
                     (json_int_t)(stall->since - MIN(stall->since, profile->summary.origin)),
                     "lane", lane_of(profile, stall), "range", (json_int_t)first, (json_int_t)end,
                     "thread", stall->thread_name, "tid", (json_int_t)stall->tid, "label",
                     profile->functions.items[stall->trail.functions[0]].label, "trail", trail,
                     "options", options);
}

json_t *stalls_json(const struct profile *profile)
{
    json_t *stalls = json_array();

    vector_each (stall, &profile->delays.stalls) {
        if (!stall->is_idle && json_array_size(stalls) < STALL_ROWS)
            json_array_append_new(stalls, stall_json(profile, stall));
    }
    return json_pack("{so ss}", "rows", stalls, "caveat", STALLS_CAVEAT);
}
