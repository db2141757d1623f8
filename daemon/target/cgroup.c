#include "daemon/target/cgroup.h"

#include <fts.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>

char *cgroup_find(const char *name, uint64_t *id, struct error *error)
{
    static const char *const roots[] = {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/"};

    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        AUTO_FREE char *folder = format_string("%s%s", roots[i], name);
        struct statfs filesystem;
        struct stat status;

        if (stat(folder, &status) == 0 && S_ISDIR(status.st_mode) &&
            statfs(folder, &filesystem) == 0 && filesystem.f_type == CGROUP2_SUPER_MAGIC) {
            *id = status.st_ino;
            return copy_string(folder);
        }
    }
    error_set(
        error,
        "cannot follow %s: there is no such cgroup v2; the line 0:: of /proc/PID/cgroup names "
        "a process's",
        name);
    return NULL;
}

static void read_members(const char *folder, pid_list *pids)
{
    AUTO_FREE char *path = format_string("%s/cgroup.procs", folder);
    FILE *file = fopen(path, "re");

    if (!file)
        return;
    for (pid_t pid; fscanf(file, "%d", &pid) == 1;) {
        if (pid) /* 0 is one outside our namespace */
            vector_push(pids, pid);
    }
    fclose(file);
}

void cgroup_list_processes(const char *folder, pid_list *pids)
{
    char *roots[] = {(char *)folder, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);

    if (!tree)
        return;
    for (const FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D)
            read_members(entry->fts_path, pids);
    }
    fts_close(tree);
}
