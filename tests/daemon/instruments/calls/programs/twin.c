/* Each line starts or ends a process that shares this one's memory. Answers with its pid, or 0. */
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "program.h"

static volatile int stopping;

OPAQUE long counted(long value)
{
    return value * 3 - (value >> 2);
}

static int twin(void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (long i = 0; !stopping; i++, usleep(100))
        CHECK(counted(i) == i * 3 - (i >> 2));
    return unused != NULL;
}

int main(void)
{
    static _Alignas(16) char stack[1 << 16];
    char answer[16] = "ready";
    int status;

    for (pid_t child = 0; pause_at(answer); sprintf(answer, "%d", child)) {
        stopping = child;
        if (child)
            CHECK(waitpid(child, &status, 0) == child && status == 0);
        child = child ? 0 : clone(twin, stack + sizeof(stack), CLONE_VM | SIGCHLD, NULL);
    }
}
