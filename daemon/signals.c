#include "daemon/signals.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"

int signals_open(void)
{
    struct sigaction hangup;
    sigset_t handled, blocked;

    sigemptyset(&handled);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGQUIT);
    sigaddset(&handled, SIGUSR1);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as by nohup */
        sigaddset(&handled, SIGHUP);

    /* These two come back from write as errors. */
    blocked = handled;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGCHLD, SIG_DFL); /* if inherited as ignored, no child would leave a status */
    return signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
}

struct received_signal signals_take(int fd)
{
    struct signalfd_siginfo information;

    if (read(fd, &information, sizeof(information)) != sizeof(information))
        return (struct received_signal){0};
    return (struct received_signal){information.ssi_signo, information.ssi_code == SI_KERNEL};
}

void signals_wait(int fd, int first_other, int second_other, uint64_t deadline)
{
    struct pollfd watched[] = {
        {fd, POLLIN, 0}, {first_other, POLLIN, 0}, {second_other, POLLIN, 0}};
    uint64_t now = monotonic_now();
    struct timespec timeout = timespec_of(deadline > now ? deadline - now : 0);

    ppoll(watched, COUNT_OF(watched), &timeout, NULL);
}
