#include "daemon/core/task.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>

#include "lib/base/units.h"

bool list_pids(const char *folder, pid_list *pids)
{
    DIR *listing = opendir(folder);
    uint64_t pid;

    if (!listing)
        return false;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (parse_count(entry->d_name, INT32_MAX, &pid))
            vector_push(pids, (pid_t)pid);
    }
    closedir(listing);
    return true;
}

bool process_list_threads(pid_t pid, pid_list *tids)
{
    AUTO_FREE char *folder = format_string("/proc/%d/task", pid);

    return list_pids(folder, tids);
}

static bool has_memory(pid_t tid)
{
    char link[40], target[1];

    snprintf(link, sizeof(link), "/proc/%d/exe", tid);
    return readlink(link, target, sizeof(target)) >= 0 || errno != ENOENT;
}

pid_t live_thread(pid_t pid)
{
    if (has_memory(pid))
        return pid;

    pid_list tids = {0};
    pid_t live = pid;

    process_list_threads(pid, &tids);
    for (size_t i = 0; i < tids.count && live == pid; i++) {
        if (has_memory(tids.items[i]))
            live = tids.items[i];
    }
    vector_deinit(&tids);
    return live;
}

bool process_has_memory(pid_t pid)
{
    return has_memory(live_thread(pid));
}

char *sibling_program(const char *name)
{
    char own[PATH_MAX] = "";

    (void)!readlink("/proc/self/exe", own, sizeof(own) - 1);
    return format_string("%.*s%s", (int)(basename(own) - own), own, name);
}
