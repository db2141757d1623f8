#include "daemon/output/rotation/delivery_queue.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "daemon/output/rotation/hook.h"
#include "lib/base/clock.h"

#define NEVER UINT64_MAX

enum {
    LAST_ROUND_FAILURES = 3 /* in a row; then the receiver is taken to be down */
};

struct delivery_queue {
    const struct folder *folder;
    const char *program;
    struct delivery_patience patience;
    pthread_t thread;
    int news_fd;
    _Atomic uint64_t quit_time; /* NEVER until delivery_queue_stop */

    /* The thread's own. */
    bool has_news;
    uint64_t pause;
};

static bool is_stopping(const struct delivery_queue *queue)
{
    return queue->quit_time != NEVER;
}

static uint64_t before_quitting(const struct delivery_queue *queue, uint64_t time)
{
    uint64_t quit_time = queue->quit_time;

    return MIN(time, quit_time);
}

/* Waits for news, for `fd` unless it is -1, or until `time`. Returns whether `fd` is readable. */
static bool await(struct delivery_queue *queue, int fd, uint64_t time)
{
    struct pollfd sources[] = {{fd, POLLIN, 0}, {queue->news_fd, POLLIN, 0}};
    uint64_t now = monotonic_now();
    struct timespec timeout = timespec_of(MAX(time, now) - now);
    eventfd_t count;

    ppoll(sources, COUNT_OF(sources), time == NEVER ? NULL : &timeout, NULL);
    if (eventfd_read(queue->news_fd, &count) == 0)
        queue->has_news = true;
    return sources[0].revents;
}

static bool run_program(struct delivery_queue *queue, const char *path, struct error *error)
{
    uint64_t start = monotonic_now(), limit = start + queue->patience.run;
    struct hook hook;

    if (!hook_start(&hook, queue->program, path, queue->folder->invoker, error))
        return false;
    while (monotonic_now() < before_quitting(queue, limit)) {
        if (await(queue, hook.pidfd, before_quitting(queue, limit)))
            return hook_finish(&hook, error);
    }
    error_set(error, "the program was still running after %s, and was stopped",
              format_duration(monotonic_now() - start).text);
    hook_stop(&hook);
    return false;
}

/* Returns whether the part needs no further attempt. */
static bool deliver(struct delivery_queue *queue, const struct part *part)
{
    const struct folder *folder = queue->folder;
    AUTO_FREE char *path = folder_path_of(folder, part, SUFFIX_FINISHED);
    struct error error;

    /* The mark is made just before the trace gets its name, and news will follow. */
    if (folder_has(folder, part, SUFFIX_PARTIAL) && !folder_has(folder, part, SUFFIX_FINISHED))
        return true;
    if (!folder_has(folder, part, SUFFIX_FINISHED)) {
        if (folder_has(folder, part, SUFFIX_UNDELIVERED))
            print_notice("warning: %s is gone, and was never delivered", path);
        return folder_remove(folder, part, SUFFIX_UNDELIVERED);
    }
    if (!run_program(queue, path, &error)) {
        print_notice("cannot deliver %s: %s; it will be tried again", path, error.message);
        return false;
    }
    queue->pause = queue->patience.first_pause;
    print_notice("delivered %s", path);
    return folder_remove(folder, part, SUFFIX_UNDELIVERED);
}

static void pause_after_failure(struct delivery_queue *queue)
{
    uint64_t end = monotonic_now() + queue->pause;

    while (!is_stopping(queue) && monotonic_now() < end)
        await(queue, -1, end);
    queue->pause = MIN(2 * queue->pause, queue->patience.longest_pause);
}

/* Returns whether all were delivered. An ordinary round gives way to the last one. */
static bool make_round(struct delivery_queue *queue, bool last)
{
    struct part reached = {0};
    int failures_in_a_row = 0;
    bool complete = true;

    for (;;) {
        CLEANUP(listing_deinit)
        struct listing due = folder_list(queue->folder, SUFFIX_UNDELIVERED, &reached);

        vector_each (part, &due.oldest) {
            if (last ? monotonic_now() >= queue->quit_time ||
                           failures_in_a_row == LAST_ROUND_FAILURES
                     : is_stopping(queue))
                return false;
            reached = *part;
            failures_in_a_row = deliver(queue, part) ? 0 : failures_in_a_row + 1;
            if (failures_in_a_row) {
                complete = false;
                pause_after_failure(queue);
            }
        }
        if (due.count == due.oldest.count)
            return complete;
    }
}

static void *make_rounds(void *argument)
{
    struct delivery_queue *queue = argument;

    while (!is_stopping(queue)) {
        queue->has_news = false;
        if (make_round(queue, false) && !queue->has_news)
            await(queue, -1, NEVER);
    }
    make_round(queue, true);
    return NULL;
}

static int start_thread(struct delivery_queue *queue)
{
    pthread_attr_t attributes;
    sigset_t all;

    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);

    int failure = pthread_create(&queue->thread, &attributes, make_rounds, queue);
    pthread_attr_destroy(&attributes);
    return failure;
}

struct delivery_queue *delivery_queue_start(const struct folder *folder, const char *program,
                                            struct delivery_patience patience, struct error *error)
{
    struct delivery_queue *queue = allocate(1, sizeof(*queue));

    *queue = (struct delivery_queue){.folder = folder,
                                     .program = program,
                                     .patience = patience,
                                     .news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                     .quit_time = NEVER,
                                     .pause = patience.first_pause};
    if (queue->news_fd >= 0 && (errno = start_thread(queue)) == 0)
        return queue;
    error_set(error, "cannot start a thread for --on-rotate: %m");
    close_variable(&queue->news_fd);
    free(queue);
    return NULL;
}

void delivery_queue_notify(struct delivery_queue *queue)
{
    eventfd_write(queue->news_fd, 1);
}

void delivery_queue_stop(struct delivery_queue *queue)
{
    queue->quit_time = monotonic_now() + queue->patience.last_round;
    delivery_queue_notify(queue);
    pthread_join(queue->thread, NULL);

    CLEANUP(listing_deinit)
    struct listing left = folder_list(queue->folder, SUFFIX_UNDELIVERED, NULL);
    if (left.count)
        print_notice("warning: %s undelivered %s in %s for the next run with --on-rotate",
                     format_count(left.count).text, left.count == 1 ? "trace waits" : "traces wait",
                     queue->folder->path);
    close(queue->news_fd);
    free(queue);
}
