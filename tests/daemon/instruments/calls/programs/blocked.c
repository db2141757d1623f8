/*
 * Repeats system calls that each block for MILLISECONDS. The first round, before "ready", is not
 * observed. The program fails when a later one has another result, or ends at another time.
 *
 *   blocked MILLISECONDS        a thread for each call; a line of input loads ./plugin.so and forks
 *   blocked MILLISECONDS CALL   that call, on its only thread
 *   blocked                     lists the calls that sleep
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "blocking_calls.h"
#include "run_time.h"

enum {
    CALL_COUNT = sizeof(blocking_calls) / sizeof(*blocking_calls),

    /* In milliseconds. Timeouts in the kernel's ticks are rounded by up to an eighth. */
    EARLY = 20,
    LATE = 250,
};

struct outcome {
    long result;
    int error;
    double lateness;
};

struct blocker {
    const struct blocking_call *call;
    struct channel *channel;
    int partner; /* a socket */
    struct outcome unobserved;
    pthread_t thread;
};

static pthread_barrier_t first_round;
static atomic_bool ending;

/* Releases the call a while after each request, and answers with the time. */
static void be_partner(const struct blocker *blocker, int requests)
{
    struct channel *channel = blocker->channel;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(blocker->partner);
    while (read(requests, &channel->tid, sizeof(channel->tid)) > 0) {
        CHECK(in_nanosleep(channel) == 0 && blocker->call->release(channel));
        CHECK(write(requests, &(double){clock_milliseconds()}, sizeof(double)) > 0);
    }
    _exit(0);
}

static bool blocker_init(struct blocker *blocker, const struct blocking_call *call, int duration)
{
    int sockets[2];

    *blocker = (struct blocker){call, calloc(1, sizeof(struct channel))};
    blocker->channel->pid = getpid();
    blocker->channel->milliseconds = duration;
    if (!call->open(blocker->channel))
        return false;
    if (call->release && duration) {
        CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
        blocker->partner = sockets[0];
        if (!fork())
            be_partner(blocker, sockets[1]);
        close(sockets[1]);
    }
    return true;
}

#define REQUIRE(condition, format, ...)                                                            \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            dprintf(2, "%s " format "\n", call->name, __VA_ARGS__);                                \
            _exit(99);                                                                             \
        }                                                                                          \
    } while (0)

OPAQUE struct outcome block_once(const struct blocker *blocker, const struct outcome *expected)
{
    const struct blocking_call *call = blocker->call;
    struct moment start = this_moment();
    double due = start.clock + (call->is_busy ? 0 : blocker->channel->milliseconds);

    CHECK(!call->release || write(blocker->partner, &(pid_t){gettid()}, sizeof(pid_t)) > 0);

    long result = call->block(blocker->channel);
    struct outcome outcome = {result, result < 0 ? errno : 0};
    struct moment end = this_moment();

    REQUIRE(!expected || (result == expected->result && outcome.error == expected->error),
            "returned %ld (errno %d), not %ld (errno %d)", result, outcome.error, expected->result,
            expected->error);
    REQUIRE(end.clock > due - EARLY, "ended %.0f ms early", due - end.clock);
    CHECK(!call->release || read(blocker->partner, &due, sizeof(due)) == sizeof(due));
    outcome.lateness = end.clock - due - (end.queued - start.queued);
    if (outcome.lateness < 0)
        outcome.lateness = 0;
    REQUIRE(!expected || outcome.lateness < expected->lateness + LATE, "ended %.0f ms late",
            outcome.lateness - expected->lateness);
    return outcome;
}

static void *block_repeatedly(void *argument)
{
    struct blocker *blocker = argument;

    blocker->unobserved = block_once(blocker, NULL);
    pthread_barrier_wait(&first_round);
    while (!ending)
        block_once(blocker, &blocker->unobserved);
    return NULL;
}

static void block_alone(struct blocker *blocker)
{
    char line[80];

    blocker->unobserved = block_once(blocker, NULL);
    for (dprintf(1, "ready\n");;) {
        block_once(blocker, &blocker->unobserved);
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0)
            continue;
        if (read(STDIN_FILENO, line, sizeof(line)) <= 0)
            return;
        dprintf(1, "alive\n");
    }
}

static void load_and_fork(void)
{
    void *library = dlopen("./plugin.so", RTLD_NOW);
    int status;

    CHECK(library && dlclose(library) == 0);

    pid_t child = fork();
    if (!child)
        _exit(0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void block_together(struct blocker *blockers, int count)
{
    pthread_barrier_init(&first_round, NULL, count + 1);
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&blockers[i].thread, NULL, block_repeatedly, &blockers[i]) == 0);
    pthread_barrier_wait(&first_round);
    for (bool more = pause_at("ready"); more; more = pause_at("alive"))
        load_and_fork();
    ending = true;
    for (int i = 0; i < count; i++)
        pthread_join(blockers[i].thread, NULL);
}

static void ignore(int signal)
{
    (void)signal;
}

int main(int argc, char **argv)
{
    static struct blocker blockers[CALL_COUNT];
    int count = 0, duration = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

    CHECK(unshare(CLONE_NEWIPC) == 0); /* or semaphores and queues would outlive it */
    HANDLE(SIGUSR2, ignore);
    sigprocmask(SIG_BLOCK, &(sigset_t){{1UL << (SIGUSR2 - 1)}}, NULL);
    for (const struct blocking_call *call = blocking_calls; call < blocking_calls + CALL_COUNT;
         call++) {
        if (argc > 2 ? strcmp(call->name, argv[2]) == 0 : !call->is_busy)
            count += blocker_init(&blockers[count], call, duration);
    }
    CHECK(count);
    if (argc > 2)
        block_alone(blockers);
    else if (argc > 1)
        block_together(blockers, count);
    for (int i = 0; i < count && argc == 1; i++)
        puts(blockers[i].call->name);
}
