#include "daemon/target/command.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

static _Noreturn void wait_and_exec(int channel, char *const words[], const struct invoker *invoker)
{
    char go;

    if (read(channel, &go, 1) == 1) {
        int cause = invoker_exec(invoker, words);

        send(channel, &cause, sizeof(cause), MSG_NOSIGNAL);
    }
    _exit(EXIT_FAILURE);
}

bool command_hold(struct command *command, char *const words[], const struct invoker *invoker,
                  struct error *error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(error, "cannot run %s: %m", words[0]);

    AUTO_CLOSE int ours = ends[0], theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return fail(error, "cannot run %s: %m", words[0]);
    if (pid == 0) {
        /* Yama otherwise lets only an ancestor trace it, which --calls' guardian is not. */
        prctl(PR_SET_PTRACER, getppid());
        close(ours);
        wait_and_exec(theirs, words, invoker);
    }
    *command = (struct command){words, pid, take_fd(&ours)};
    return true;
}

bool command_release(struct command *command, struct error *error)
{
    AUTO_CLOSE int channel = take_fd(&command->channel);
    int cause;

    /* A successful exec closes the other end. */
    if (send(channel, "", 1, MSG_NOSIGNAL) == 1) {
        if (read(channel, &cause, sizeof(cause)) != sizeof(cause))
            return true;
        errno = cause;
    }
    return fail(error, "cannot run %s: %m%s", command->words[0],
                errno == ENOENT ? "; check its name, or give its path (sudo has a PATH of its own)"
                                : "");
}

void command_cancel(struct command *command)
{
    close_variable(&command->channel);
    command->channel = -1;
}

int command_reap(const struct command *command)
{
    int status;

    if (waitpid(command->pid, &status, 0) < 0)
        return EXIT_FAILURE;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
