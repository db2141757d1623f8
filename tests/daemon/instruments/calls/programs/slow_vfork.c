/*
 * One thread is nearly always in a vfork that lasts two seconds: the main one if the argument is
 * "main". The other answers each line with the longest time, in milliseconds, that it was held.
 */
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "run_time.h"

static int linger(void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return nanosleep(&(struct timespec){2, 0}, unused) != 0;
}

static void *vfork_slowly(void *unused)
{
    static _Alignas(16) char stack[1 << 16];

    for (int status;;) {
        pid_t child =
            clone(linger, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, unused);

        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
}

OPAQUE double longer(double left, double right)
{
    return left > right ? left : right;
}

static void *tick(void *unused)
{
    struct moment last = this_moment();
    char line[80];

    dprintf(1, "ready\n");
    for (double longest = 0;;) {
        int lines = poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 1);
        struct moment now = this_moment();

        longest = longer(longest, now.clock - last.clock - (now.queued - last.queued));
        last = now;
        if (!lines)
            continue;
        if (read(STDIN_FILENO, line, sizeof(line)) <= 0)
            _exit(unused != NULL);
        dprintf(1, "%.1f\n", longest);
        longest = 0;
    }
}

int main(int argc, char **argv)
{
    int on_main = strcmp(argv[argc - 1], "main") == 0;
    pthread_t thread;

    pthread_create(&thread, NULL, on_main ? tick : vfork_slowly, NULL);
    (on_main ? vfork_slowly : tick)(NULL);
}
