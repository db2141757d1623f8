/*
 * With no argument: dies of any system call but read, write and exit, and calls `counted` for each
 * line. With a command: runs that under a filter that allows everything.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "program.h"

OPAQUE long counted(long value)
{
    return value * 1001;
}

int main(int argc, char **argv)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_read, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_write, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET, argc > 1 ? SECCOMP_RET_ALLOW : SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    char line[80];

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, code}) == 0);
    if (argc > 1)
        return execv(argv[1], argv + 1);
    CHECK(write(1, "ready\n", 6) == 6);
    while (read(0, line, sizeof(line)) > 0)
        CHECK(counted(1) == 1001 && write(1, "alive\n", 6) == 6);
    _exit(0);
}
