/*
 * Waits for one reason after another, ROUNDS times each, in a function named after the reason.
 * Prints each function with the time that it took. With an argument, that file is written too.
 */
#include "spin.h"
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The check after the call also keeps it from being a tail call. */
#define MUST(condition) ((condition) ? (void)0 : err(1, "%s", #condition))
#define STEP __attribute__((noipa)) static void

enum {
    ROUNDS = 4,
    DELAY = 20000, /* microseconds */
    PAGE = 65536,  /* the largest that arm64 has */
};

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER, *heap_lock;
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_ready = PTHREAD_COND_INITIALIZER;
static atomic_int started, waiter, done;
static int pipe_ends[2], socket_ends[2], faults, file, has_work;
static char *page;

/* Lets the main thread go on, and returns when it has been asleep for a while. */
static void let_it_wait(void)
{
    char path[64], state = 0;

    started = 1;
    snprintf(path, sizeof(path), "/proc/self/task/%d/stat", getpid());
    while (!waiter || (state != 'S' && state != 'D')) {
        FILE *stat = fopen(path, "r");

        state = 0;
        MUST(stat && fscanf(stat, "%*d %*s %c", &state) == 1 && fclose(stat) == 0);
        usleep(100);
    }
    usleep(DELAY);
}

STEP hold_ledger(void)
{
    pthread_mutex_lock(&ledger_lock);
    let_it_wait();
    MUST(pthread_mutex_unlock(&ledger_lock) == 0);
}

STEP post_entry(void)
{
    MUST(pthread_mutex_lock(&ledger_lock) == 0 && pthread_mutex_unlock(&ledger_lock) == 0);
}

STEP hold_node(void)
{
    pthread_mutex_lock(heap_lock);
    let_it_wait();
    MUST(pthread_mutex_unlock(heap_lock) == 0);
}

STEP visit_node(void)
{
    MUST(pthread_mutex_lock(heap_lock) == 0 && pthread_mutex_unlock(heap_lock) == 0);
}

/* It is in a system call whenever the timer fires, and still wakes nobody. */
STEP stand_by(void)
{
    static char zeros[1 << 20];
    int source = open("/dev/zero", O_RDONLY);

    pthread_mutex_lock(&ledger_lock);
    for (started = 1; !done;)
        MUST(read(source, zeros, sizeof(zeros)) > 0);
    MUST(pthread_mutex_unlock(&ledger_lock) == 0 && close(source) == 0);
}

STEP give_up(void)
{
    double end = seconds_on(CLOCK_REALTIME) + DELAY * 1e-6;
    struct timespec limit = {(time_t)end, (long)((end - (double)(time_t)end) * 1e9)};

    MUST(pthread_mutex_timedlock(&ledger_lock, &limit) != 0);
}

STEP submit_work(void)
{
    let_it_wait();
    pthread_mutex_lock(&pool_lock);
    has_work = 1;
    pthread_mutex_unlock(&pool_lock);
    MUST(pthread_cond_signal(&work_ready) == 0);
}

STEP next_job(void)
{
    for (pthread_mutex_lock(&pool_lock); !has_work;)
        pthread_cond_wait(&work_ready, &pool_lock);
    has_work = 0;
    MUST(pthread_mutex_unlock(&pool_lock) == 0);
}

STEP feed_pipe(void)
{
    let_it_wait();
    MUST(write(pipe_ends[1], "", 1) == 1);
}

STEP read_pipe(void)
{
    MUST(read(pipe_ends[0], &(char){0}, 1) == 1);
}

STEP feed_socket(void)
{
    let_it_wait();
    MUST(write(socket_ends[1], "", 1) == 1);
}

STEP read_socket(void)
{
    MUST(read(socket_ends[0], &(char){0}, 1) == 1);
}

STEP supply_page(void)
{
    struct uffdio_zeropage fill = {.range = {(unsigned long)page, PAGE}};

    MUST(madvise(page, PAGE, MADV_DONTNEED) == 0);
    let_it_wait();
    MUST(ioctl(faults, UFFDIO_ZEROPAGE, &fill) == 0);
}

STEP touch_page(void)
{
    MUST(*(volatile char *)page == 0);
}

STEP watch_events(void)
{
    MUST(poll(&(struct pollfd){pipe_ends[0], POLLIN, 0}, 1, DELAY / 1000) == 0);
}

STEP take_nap(void)
{
    MUST(usleep(DELAY) == 0);
}

STEP run_child(void)
{
    pid_t child = fork();

    if (!child)
        _exit(usleep(DELAY));
    MUST(waitpid(child, NULL, 0) == child);
}

static void *call(void *function)
{
    ((void (*)(void))function)();
    return NULL;
}

STEP dawdle(void)
{
    MUST(usleep(DELAY) == 0);
}

STEP run_thread(void)
{
    pthread_t thread;

    MUST(pthread_create(&thread, NULL, call, dawdle) == 0 && pthread_join(thread, NULL) == 0);
}

STEP save_file(void)
{
    static char block[1 << 18];

    MUST(write(file, block, sizeof(block)) > 0 && fsync(file) == 0);
}

static void run(const char *name, void (*wait)(void), void (*wake)(void))
{
    double total = 0;

    for (int round = 0; round < ROUNDS; round++) {
        pthread_t thread;

        started = waiter = done = 0;
        MUST(!wake || pthread_create(&thread, NULL, call, wake) == 0);
        while (wake && !started)
            usleep(100);

        double start = seconds_on(CLOCK_MONOTONIC);
        waiter = 1;
        wait();
        total += seconds_on(CLOCK_MONOTONIC) - start;
        done = 1;
        MUST(!wake || pthread_join(thread, NULL) == 0);
    }
    printf("%s %f\n", name, total);
    fflush(stdout);
}

#define RUN(wait, wake) run(#wait, wait, wake)

static void connect_sockets(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    socklen_t size = sizeof(address);

    socket_ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    MUST(listener >= 0 && bind(listener, &address, size) == 0 && listen(listener, 1) == 0);
    MUST(getsockname(listener, &address, &size) == 0);
    MUST(socket_ends[0] >= 0 && connect(socket_ends[0], &address, size) == 0);
    MUST((socket_ends[1] = accept(listener, NULL, NULL)) >= 0);
}

static void register_page(void)
{
    page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    faults = (int)syscall(SYS_userfaultfd, 0);
    MUST(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0);
    MUST(ioctl(faults, UFFDIO_REGISTER,
               &(struct uffdio_register){.range = {(unsigned long)page, PAGE},
                                         .mode = UFFDIO_REGISTER_MODE_MISSING}) == 0);
}

int main(int count, char **words)
{
    MUST((heap_lock = calloc(1, sizeof(pthread_mutex_t))) && pipe(pipe_ends) == 0);
    printf("heap_lock %p\n", (void *)heap_lock);
    connect_sockets();
    register_page();
    RUN(post_entry, hold_ledger);
    RUN(visit_node, hold_node);
    RUN(give_up, stand_by);
    RUN(next_job, submit_work);
    RUN(read_pipe, feed_pipe);
    RUN(read_socket, feed_socket);
    RUN(touch_page, supply_page);
    RUN(watch_events, NULL);
    RUN(take_nap, NULL);
    RUN(run_child, NULL);
    RUN(run_thread, NULL);
    if (count > 1 && (file = open(words[1], O_WRONLY | O_CREAT, 0600)) >= 0)
        RUN(save_file, NULL);
}
