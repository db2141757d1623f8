#include "daemon/output/rotation/hook.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    MILLISECONDS_TO_END = 1000
};

static bool is_program(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool is_on_path(const char *name)
{
    AUTO_FREE char *folders = copy_string(getenv("PATH") ?: "/bin:/usr/bin");

    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *path = format_string("%s/%s", *folder ? folder : ".", name);

        if (is_program(path))
            return true;
    }
    return false;
}

bool hook_check(const char *program, struct error *error)
{
    bool is_path = strchr(program, '/');

    if (is_path ? is_program(program) : is_on_path(program))
        return true;
    return fail(error, "cannot run --on-rotate %s: %s%s", program,
                is_path ? "it is not an executable file" : "there is no such program on PATH",
                strchr(program, ' ') ? "; no shell reads it, so put arguments in a script" : "");
}

/* In the child. Returns only errno. */
static int become_program(const struct invoker *invoker, char *const command[])
{
    int nothing = open("/dev/null", O_RDONLY);

    /* Its own session keeps a terminal's Ctrl-C from it, and lets its children be ended with it. */
    if (nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0 ||
        setsid() < 0 || close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) != 0)
        return errno;
    /* A service manager grants these to read other processes, which is not this program's job. */
    if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) != 0)
        return errno;
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    return invoker_exec(invoker, command);
}

bool hook_start(struct hook *hook, const char *program, const char *argument,
                const struct invoker *invoker, struct error *error)
{
    char *const command[] = {(char *)program, (char *)argument, NULL};
    int ends[2], failure = 0;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail(error, "cannot run %s: %m", program);

    AUTO_CLOSE int failures = ends[0];
    hook->pid = fork();
    if (hook->pid == 0) {
        failure = become_program(invoker, command);
        _exit(write(ends[1], &failure, sizeof(failure)) > 0 ? 127 : 126);
    }
    close(ends[1]);
    if (hook->pid < 0)
        return fail(error, "cannot run %s: %m", program);

    /* A successful exec closes the pipe. */
    if (read(failures, &failure, sizeof(failure)) == 0) {
        hook->pidfd = syscall(SYS_pidfd_open, hook->pid, 0);
        if (hook->pidfd >= 0)
            return true;
        failure = errno;
    }
    kill(hook->pid, SIGKILL);
    waitpid(hook->pid, NULL, 0);
    errno = failure;
    return fail(error, "cannot run %s: %m", program);
}

bool hook_finish(struct hook *hook, struct error *error)
{
    int status;

    close(hook->pidfd);
    if (waitpid(hook->pid, &status, 0) < 0)
        return fail(error, "cannot learn how the program ended: %m");
    if (WIFSIGNALED(status))
        return fail(error, "the program was ended by signal %d", WTERMSIG(status));
    return WEXITSTATUS(status) == 0 ||
           fail(error, "the program exited with status %d", WEXITSTATUS(status));
}

static void signal_and_wait(const struct hook *hook, int number)
{
    kill(-hook->pid, number);
    poll(&(struct pollfd){.fd = hook->pidfd, .events = POLLIN}, 1, MILLISECONDS_TO_END);
}

void hook_stop(struct hook *hook)
{
    signal_and_wait(hook, SIGTERM);
    signal_and_wait(hook, SIGKILL);
    /* One that is stuck in the kernel, as on a dead mount, is left behind. */
    waitpid(hook->pid, NULL, WNOHANG);
    close(hook->pidfd);
}
