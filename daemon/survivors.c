#include "daemon/survivors.h"

#include "daemon/core/status_line.h"
#include "daemon/target/lineage.h"
#include "lib/base/error.h"
#include "lib/base/units.h"

/* A child that is only finishing with its parent is not worth a line. */
#define ANNOUNCE_AFTER (100 * MILLISECOND)

/* How far the tracker may be behind; past that, it has missed an exit. */
#define LONGEST_LAG (5 * SECOND)

enum {
    MOST_NAMED = 8
};

static bool read_alive(const struct process *process, struct process_stat *stat)
{
    return !process->ended && process_stat_read(stat, process->pid) && stat->is_alive;
}

bool survivors_remain(struct survivors *survivors, const struct tracker *tracker, uint64_t now)
{
    struct process_stat stat;
    bool is_behind = false;

    if (!survivors->first_asked)
        survivors->first_asked = survivors->last_seen = now;
    id_map_each (struct process, process, &tracker->processes) {
        if (!read_alive(process, &stat)) {
            is_behind |= !process->ended; /* it may have forked just before */
            continue;
        }
        if (!survivors->announced && now >= survivors->first_asked + ANNOUNCE_AFTER) {
            status_line_clear();
            print_notice("the target has ended; recording its children until the end of "
                         "--duration");
            survivors->announced = true;
        }
        survivors->last_seen = now;
        return true;
    }
    return is_behind && now < survivors->last_seen + LONGEST_LAG;
}

static void append(char **text, const char *separator, const char *more)
{
    AUTO_FREE char *before = *text;

    *text = before ? format_string("%s%s%s", before, separator, more) : copy_string(more);
}

/* Only the topmost are listed, since --pid follows descendants. */
bool survivors_print(const struct tracker *tracker)
{
    AUTO_FREE char *names = NULL, *pids = NULL;
    struct process_stat stat;
    size_t count = 0;

    id_map_each (struct process, process, &tracker->processes) {
        if (!read_alive(process, &stat) || id_map_get(&tracker->processes, stat.parent))
            continue;

        AUTO_FREE char *pid = format_string("%d", stat.pid);
        AUTO_FREE char *both = format_string("%s (%s)", pid, stat.name);
        append(&pids, ",", pid);
        if (++count <= MOST_NAMED + 1)
            append(&names, ", ", count <= MOST_NAMED ? both : "and more");
    }
    if (count)
        print_notice("the target has ended, but left running: %s; attach with: kiri-sampled "
                     "--pid %s",
                     names, pids);
    return count;
}
