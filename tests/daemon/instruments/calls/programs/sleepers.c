/* Threads block in system calls that a stop interrupts. None may fail or return before its time. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>

#include "program.h"

static int sockets[2];

static void *in_epoll(void *unused)
{
    int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};

    epoll_ctl(epoll, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    CHECK(epoll_wait(epoll, &event, 1, 600000) == 1);
    return unused;
}

static void *in_poll(void *unused)
{
    CHECK(poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 600000) == 1);
    return unused;
}

static void *in_timed_receive(void *unused)
{
    char byte;

    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){600, 0},
               sizeof(struct timeval));
    CHECK(recv(sockets[0], &byte, 1, 0) == 1);
    return unused;
}

static void *in_sigtimedwait(void *signals)
{
    CHECK(sigtimedwait(signals, NULL, &(struct timespec){600, 0}) == SIGUSR1);
    return NULL;
}

static void *in_sleep(void *unused)
{
    CHECK(nanosleep(&(struct timespec){600, 0}, NULL) == 0);
    return unused;
}

/* The main thread, which is the one borrowed, waits for input in epoll_wait or else in "poll". */
int main(int argc, char **argv)
{
    void *(*const waits[])(void *) = {in_epoll, in_poll, in_timed_receive, in_sigtimedwait,
                                      in_sleep};
    pthread_t threads[5];
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    for (int i = 0; i < 5; i++)
        pthread_create(&threads[i], NULL, waits[i], &signals);
    dprintf(1, "ready\n");
    waits[argc > 1 && strcmp(argv[1], "poll") == 0](NULL);
    CHECK(write(sockets[1], "", 1) == 1 && kill(getpid(), SIGUSR1) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}
