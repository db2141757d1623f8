#include "daemon/core/invoker.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>

#include "lib/base/units.h"

static bool id_from_environment(const char *variable, uint64_t *id)
{
    const char *text = getenv(variable);

    return text && parse_count(text, UINT32_MAX - 1, id);
}

static void set_variable(struct invoker *invoker, const char *name, const char *value)
{
    char *assignment = format_string("%s=%s", name, value);

    vector_each (variable, &invoker->environment) {
        if (strncmp(*variable, assignment, strlen(name) + 1) == 0) {
            free(*variable);
            *variable = assignment;
            return;
        }
    }
    vector_push(&invoker->environment, assignment);
}

static void describe_account(struct invoker *invoker)
{
    const struct passwd *account = getpwuid(invoker->uid);
    int count = NGROUPS_MAX;

    if (!account)
        return;
    set_variable(invoker, "HOME", account->pw_dir);
    set_variable(invoker, "USER", account->pw_name);
    set_variable(invoker, "LOGNAME", account->pw_name);
    vector_reserve(&invoker->groups, count);
    if (getgrouplist(account->pw_name, invoker->gid, invoker->groups.items, &count) >= 0)
        invoker->groups.count = count;
}

void invoker_init(struct invoker *invoker)
{
    uint64_t uid, gid;

    *invoker = (struct invoker){.uid = geteuid(), .gid = getegid()};
    for (char **variable = environ; *variable; variable++)
        vector_push(&invoker->environment, copy_string(*variable));
    if (invoker->uid == 0 && id_from_environment("SUDO_UID", &uid) &&
        id_from_environment("SUDO_GID", &gid) && uid != 0) {
        invoker->uid = uid;
        invoker->gid = gid;
        invoker->differs = true;
        describe_account(invoker);
    }
    vector_push(&invoker->environment, NULL);
}

void invoker_deinit(struct invoker *invoker)
{
    vector_each (variable, &invoker->environment)
        free(*variable);
    vector_deinit(&invoker->environment);
    vector_deinit(&invoker->groups);
}

bool invoker_give(const struct invoker *invoker, int fd, const char *name, struct error *error)
{
    if (invoker->differs && fchown(fd, invoker->uid, invoker->gid) != 0)
        return fail(error, "cannot give %s to user %u: %m; choose another --output", name,
                    invoker->uid);
    return true;
}

bool invoker_trusts(const struct invoker *invoker, uid_t owner)
{
    return owner == 0 || owner == invoker->uid;
}

int invoker_exec(const struct invoker *invoker, char *const command[])
{
    sigset_t none;

    if (invoker->differs && (setgroups(invoker->groups.count, invoker->groups.items) != 0 ||
                             setgid(invoker->gid) != 0 || setuid(invoker->uid) != 0))
        return errno;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvpe(command[0], command, invoker->environment.items);
    return errno;
}
