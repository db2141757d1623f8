#include "daemon/target/target.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "daemon/target/cgroup.h"
#include "daemon/target/command_name.h"
#include "lib/base/units.h"

static void describe(struct target *target, const char *more)
{
    char *longer = target->description ? format_string("%s, %s", target->description, more)
                                       : copy_string(more);

    free(target->description);
    target->description = longer;
}

static bool has_exited(int pidfd)
{
    return poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, 0) > 0;
}

static bool watch(struct target *target, pid_t pid, struct error *error)
{
    int pidfd = syscall(SYS_pidfd_open, pid, 0);

    if (pidfd < 0)
        return fail(error, "cannot attach to process %d: %m", pid);
    vector_push(&target->pids, pid);
    vector_push(&target->pidfds, pidfd);
    return !has_exited(pidfd) ||
           fail(error, "cannot attach to process %d: it has already ended", pid);
}

static bool add_pid(struct target *target, pid_t pid, bool arguments, struct error *error)
{
    AUTO_FREE char *leader = process_status(pid, "Tgid");
    AUTO_FREE char *name = process_status(pid, "Name");

    if (!leader || !name)
        return fail(error, "cannot attach to process %d: no such process; find its id with pgrep",
                    pid);
    if (strtol(leader, NULL, 10) != pid)
        return fail(
            error,
            "cannot attach to %d: it is a thread; use --pid %s, then kiri-analyze --thread %d", pid,
            leader, pid);
    if (pid == getpid())
        return fail(error, "cannot attach to process %d: it is kiri-sampled itself", pid);

    AUTO_FREE char *line = arguments ? command_line_of(pid) : NULL;
    AUTO_FREE char *text = format_string("pid %d (%s)", pid, line ? line : name);
    describe(target, text);
    return watch(target, pid, error);
}

/* Otherwise a pid in /proc would be another process than the same pid in a sample. */
static bool check_proc(struct error *error)
{
    AUTO_FREE char *pids = process_status(getpid(), "NSpid");
    char link[16] = "";

    if (readlink("/proc/self", link, sizeof(link) - 1) < 0 || strtol(link, NULL, 10) != getpid() ||
        (pids && strchr(pids, '\t')))
        return fail(error, "cannot read processes: /proc is not that of this PID namespace; mount "
                           "it, as unshare --mount-proc does");
    return true;
}

bool target_open(struct target *target, const struct target_options *options,
                 const struct invoker *invoker, struct error *error)
{
    *target = (struct target){.kind = options->kind, .command.channel = -1};
    if (!check_proc(error))
        return false;

    switch (target->kind) {
    case TARGET_PIDS:
        vector_each (pid, &options->pids) {
            if (!add_pid(target, *pid, options->arguments, error))
                return false;
        }
        return true;
    case TARGET_COMMAND:
        target->description = (options->arguments ? command_line : command_name)(options->command);
        return command_hold(&target->command, options->command, invoker, error) &&
               watch(target, target->command.pid, error);
    case TARGET_CGROUP:
        target->description = format_string("cgroup %s", options->cgroup);
        target->cgroup_folder = cgroup_find(options->cgroup, &target->cgroup_id, error);
        return target->cgroup_folder != NULL;
    default:
        target->description = copy_string("all processes");
        return true;
    }
}

void target_close(struct target *target)
{
    command_cancel(&target->command);
    vector_each (pidfd, &target->pidfds)
        close(*pidfd);
    vector_deinit(&target->pidfds);
    vector_deinit(&target->pids);
    free(target->description);
    free(target->cgroup_folder);
}

void target_list(const struct target *target, pid_list *pids)
{
    if (target->kind == TARGET_ALL)
        list_pids("/proc", pids);
    else if (target->kind == TARGET_CGROUP)
        cgroup_list_processes(target->cgroup_folder, pids);
    else
        vector_append(pids, target->pids.items, target->pids.count);
}

bool target_has_ended(struct target *target)
{
    struct stat status;

    if (target->kind == TARGET_ALL)
        return false;
    if (target->kind == TARGET_CGROUP)
        return stat(target->cgroup_folder, &status) != 0 || status.st_ino != target->cgroup_id;
    while (target->pidfds.count && has_exited(target->pidfds.items[target->pidfds.count - 1]))
        close(target->pidfds.items[--target->pidfds.count]);
    return !target->pidfds.count;
}
