#include "daemon/inject/patch/budget.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/param.h>

#include "daemon/inject/borrow/process_memory.h"
#include "lib/base/units.h"

#define COUNTER_BUDGET (16 * MIB)
#define LOCKED_COUNTER_BUDGET (256 * KIB) /* every page of them takes memory then */

enum {
    HEADROOM_SHARE = 16,
    TABLE_SHARES = 4,
};

/* `limits` is the text of /proc/PID/limits, which unlike prlimit needs no CAP_SYS_RESOURCE. */
static uint64_t share_of_headroom(const char *limits, const char *name, uint64_t used)
{
    const char *line = strstr(limits, name);
    uint64_t limit = line ? strtoull(line + strlen(name), NULL, 10) : 0;

    return limit <= used ? UINT64_MAX : (limit - used) / HEADROOM_SHARE;
}

/* mlockall fails if all that is mapped, used or not, is more than a process may lock. */
static uint64_t spare_share(pid_t pid, bool may_lock_all)
{
    uint64_t used = status_number(pid, "VmSize", 10) * KIB;
    uint64_t budget = status_number(pid, "VmLck", 10) ? LOCKED_COUNTER_BUDGET : UINT64_MAX;
    AUTO_CLOSE int fd = process_open(pid, "limits", O_RDONLY);
    char limits[4096] = "";

    (void)!read(fd, limits, sizeof(limits) - 1);
    if (may_lock_all && !(status_number(pid, "CapEff", 16) >> CAP_IPC_LOCK & 1))
        budget = MIN(budget, share_of_headroom(limits, "Max locked memory", used));
    return MIN(budget, share_of_headroom(limits, "Max address space", used));
}

uint64_t counter_budget(pid_t pid)
{
    return MIN(COUNTER_BUDGET, spare_share(pid, true));
}

uint64_t table_budget(pid_t pid, bool may_lock_all)
{
    return MIN(spare_share(pid, may_lock_all), UINT32_MAX) * TABLE_SHARES;
}
