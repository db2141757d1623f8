#include "daemon/inject/borrow/tracer.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"

enum {
    WAKING_SIGNAL = SIGALRM,
    SYSTEM_CALL_TRAP = SIGTRAP | 0x80,
    OWN_TRACEES = __WALL | __WNOTHREAD,
};

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void interrupt_wait(int signal)
{
    (void)signal;
}

/* waitid has no timeout, so a timer interrupts it. */
static bool create_timer(struct tracer *tracer)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WAKING_SIGNAL};
    sigset_t waking;

    event._sigev_un._tid = gettid();
    sigaction(WAKING_SIGNAL, &(struct sigaction){.sa_handler = interrupt_wait}, NULL);
    sigemptyset(&waking);
    sigaddset(&waking, WAKING_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &waking, NULL);
    return timer_create(CLOCK_MONOTONIC, &event, &tracer->timer) == 0;
}

static void *serve(void *argument)
{
    struct tracer *tracer = argument;
    bool has_timer = create_timer(tracer);

    tracer->tid = gettid();
    for (await(&tracer->asked); tracer->task; await(&tracer->asked)) {
        tracer->succeeded = has_timer ? tracer->task(tracer->context, tracer->error)
                                      : fail(tracer->error, "cannot create a timer");
        sem_post(&tracer->answered);
    }
    if (has_timer)
        timer_delete(tracer->timer);
    return NULL;
}

bool tracer_run(struct tracer *tracer, tracer_task *task, void *context, struct error *error)
{
    if (!tracer->tid) {
        sem_init(&tracer->asked, 0, 0);
        sem_init(&tracer->answered, 0, 0);
        errno = pthread_create(&tracer->thread, NULL, serve, tracer);
        if (errno)
            return fail(error, "cannot start a thread: %m");
    }
    tracer->task = task;
    tracer->context = context;
    tracer->error = error;
    sem_post(&tracer->asked);
    await(&tracer->answered);
    return tracer->succeeded;
}

void tracer_end(struct tracer *tracer)
{
    if (!tracer->tid)
        return;
    tracer->task = NULL;
    sem_post(&tracer->asked);
    pthread_join(tracer->thread, NULL);

    /* A thread can be joined a moment before the kernel lets its tracees go. */
    while (tgkill(getpid(), tracer->tid, 0) == 0)
        sleep_for(10 * MICROSECOND);
    *tracer = (struct tracer){0};
}

static struct stop classify(const siginfo_t *event)
{
    int status = event->si_status;

    if (event->si_code != CLD_TRAPPED)
        return (struct stop){.kind = STOP_ENDED};
    if (status >> 8)
        return (struct stop){STOP_PLAIN, status & 0xff, event->si_pid};
    if (status == SYSTEM_CALL_TRAP)
        return (struct stop){STOP_SYSTEM_CALL, 0, event->si_pid};
    return (struct stop){STOP_SIGNAL, status, event->si_pid};
}

struct stop tracer_wait(struct tracer *tracer, uint64_t timeout)
{
    siginfo_t event = {0};

    /* It repeats, as the first signal may come before the wait begins. */
    timer_settime(tracer->timer, 0,
                  &(struct itimerspec){timespec_of(MILLISECOND), timespec_of(timeout)}, NULL);

    int result = waitid(P_ALL, 0, &event,
                        WEXITED | WSTOPPED | WNOWAIT | OWN_TRACEES | (timeout ? 0 : WNOHANG));
    bool is_gone = result != 0 && errno != EINTR;
    timer_settime(tracer->timer, 0, &(struct itimerspec){0}, NULL);
    if (is_gone || !event.si_pid)
        return (struct stop){.kind = is_gone ? STOP_ENDED : STOP_NONE};

    /* After an exec by another thread than the first, requests fail until a stop was consumed. */
    struct stop stop = classify(&event);
    if (stop.kind != STOP_SIGNAL)
        tracer_swallow();
    return stop;
}

void tracer_swallow(void)
{
    siginfo_t event;

    waitid(P_ALL, 0, &event, WEXITED | WSTOPPED | WNOHANG | OWN_TRACEES);
}
