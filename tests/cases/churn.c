/*
 * Starts short-lived threads or children one after another; each spins 20 ms of CPU time.
 * Arguments: threads, forks or execs; how many; seconds to sleep first.
 */
#include "spin.h"
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

NOINLINE void *briefly(void *name)
{
    if (name)
        pthread_setname_np(pthread_self(), name);
    SPIN(0.02);
    return NULL;
}

static void run_thread(int turn)
{
    pthread_t thread;

    pthread_create(&thread, NULL, briefly, turn % 4 ? "usual" : "rare");
    pthread_join(thread, NULL);
}

static void run_child(char *program)
{
    if (fork() == 0) {
        if (program)
            execl(program, program, NULL);
        briefly(NULL);
        _exit(0);
    }
    wait(NULL);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return briefly(NULL) != NULL;
    sleep(argc > 3 ? atoi(argv[3]) : 0);
    for (int turn = 0; turn < atoi(argv[2]); turn++) {
        if (strcmp(argv[1], "threads") == 0)
            run_thread(turn);
        else
            run_child(strcmp(argv[1], "execs") == 0 ? argv[0] : NULL);
    }
}
