#include "analyzer/model/delays.h"

#include <stdio.h>
#include <sys/param.h>

#include "lib/base/units.h"

void delays_deinit(struct delays *delays)
{
    vector_each (row, &delays->waits) {
        vector_deinit(&row->locks);
        vector_deinit(&row->wakers);
    }
    vector_deinit(&delays->waits);
    vector_deinit(&delays->stalls);
}

static void renumber_trail(struct trail *trail, const uint32_t *ids)
{
    for (uint32_t i = 0; i < trail->count; i++)
        trail->functions[i] = ids[trail->functions[i]];
}

void delays_renumber(struct delays *delays, const uint32_t *ids)
{
    vector_each (row, &delays->waits) {
        row->group = ids[row->group];
        row->function = ids[row->function];
        renumber_trail(&row->trail, ids);
        vector_each (waker, &row->wakers) {
            waker->function = ids[waker->function];
            renumber_trail(&waker->trail, ids);
        }
    }
    vector_each (stall, &delays->stalls)
        renumber_trail(&stall->trail, ids);
}

const char *wait_kind_title(enum wait_kind kind)
{
    static const char *const titles[] = {[WAIT_CONTENDED] = "Contention and I/O",
                                         [WAIT_RUNNABLE] = "Waiting for a CPU",
                                         [WAIT_IDLE] = "Idle"};

    return titles[kind];
}

const char *wait_row_reason(const struct wait_row *row)
{
    static const char *const words[] = {
        [TRACE_REASON_UNKNOWN] = "",
        [TRACE_REASON_LOCK] = "lock",
        [TRACE_REASON_DISK] = "disk",
        [TRACE_REASON_PAGE_FAULT] = "page fault",
        [TRACE_REASON_NETWORK] = "network or pipe",
        [TRACE_REASON_POLL] = "poll",
        [TRACE_REASON_SLEEP] = "sleep",
        [TRACE_REASON_CHILD] = "child",
        [TRACE_REASON_CPU] = "no free CPU",
        [TRACE_REASON_THROTTLED] = "throttled",
        [TRACE_REASON_STOPPED] = "stopped",
        [TRACE_REASON_OTHER] = "other",
    };

    if (row->under_lock_call)
        return row->reason == TRACE_REASON_POLL ? "lock (poll)" : "lock (sleep)";
    if (row->reason == TRACE_REASON_LOCK && row->kind == WAIT_IDLE)
        return "condition";
    return words[row->reason];
}

/* A sample lies at the end of its time, and --to leaves its own moment out. */
static double moment_after(uint64_t time, uint64_t origin)
{
    static const uint64_t step = 100 * MICROSECOND;
    uint64_t offset = time - MIN(time, origin);

    return (double)(offset - offset % step + step) / (double)SECOND;
}

struct stall_range stall_range(const struct stall *stall, uint64_t origin)
{
    struct stall_range range;

    snprintf(range.from, sizeof(range.from), "%.4fs", moment_after(stall->since, origin));
    snprintf(range.to, sizeof(range.to), "%.4fs", moment_after(stall->until, origin));
    return range;
}
