/*
 * Dies of any system call that it would not make by itself, restart_syscall among them. Answers
 * each line with "alive". The argument says what it does meanwhile: reading, polling, working or
 * forking. A forking one also forks for each line.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "program.h"

#define ALLOW(name)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

OPAQUE long counted(long value)
{
    return value * 1001;
}

static void confine(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        ALLOW(read),
        ALLOW(write),
        ALLOW(poll),
        ALLOW(clone),
        ALLOW(wait4),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog filter = {sizeof(code) / sizeof(*code), code};

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void work(long calls)
{
    for (long i = 0; i < calls; i++)
        CHECK(counted(i) == i * 1001);
}

static void fork_child(void)
{
    pid_t child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    int status;

    if (!child) {
        work(10);
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
    const char *mode = argv[argc - 1];
    bool works = strcmp(mode, "working") == 0, forks = strcmp(mode, "forking") == 0;
    bool polls = strcmp(mode, "reading") != 0;
    char line[80];

    confine();
    CHECK(write(1, "ready\n", 6) == 6);
    for (;;) {
        int lines = polls ? poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, works ? 0 : 20) : 1;

        CHECK(lines >= 0);
        work(works ? 10000 : 1);
        if (forks)
            fork_child();
        if (lines && read(STDIN_FILENO, line, sizeof(line)) <= 0)
            _exit(0);
        CHECK(!lines || write(1, "alive\n", 6) == 6);
    }
}
