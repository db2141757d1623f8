/* One thread always has children, whose SIGCHLD it ignores. Another must never wake from epoll. */
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "program.h"

static void *fork_without_rest(void *unused)
{
    for (long children = 0;; children++) {
        if (!fork())
            _exit(usleep(1000));
        for (volatile int i = 0; i < 500000; i++)
            continue;
        CHECK(!unused && (children < 3 || wait(NULL) > 0));
    }
}

static void *sleep_in_epoll(void *unused)
{
    CHECK(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 1000000) == 0);
    return unused;
}

int main(void)
{
    sigset_t child;
    pthread_t thread;

    pthread_create(&thread, NULL, sleep_in_epoll, NULL);
    pthread_create(&thread, NULL, fork_without_rest, NULL);
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child, NULL);
    for (int more = pause_at("ready"); more; more = pause_at("alive"))
        continue;
}
