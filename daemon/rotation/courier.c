#include "daemon/rotation/courier.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "daemon/rotation/hook.h"
#include "lib/base/clock.h"

#define NEVER UINT64_MAX

enum {
    LAST_ROUND_FAILURES = 3 /* in a row; then the receiver is taken to be down */
};

struct courier {
    const struct folder *folder;
    const char *program;
    struct courier_patience patience;
    pthread_t thread;
    int news_fd;
    _Atomic uint64_t quit_time; /* NEVER until courier_stop */

    /* The thread's own. */
    bool has_news;
    uint64_t pause;
};

static bool is_stopping(const struct courier *courier)
{
    return courier->quit_time != NEVER;
}

static uint64_t before_quitting(const struct courier *courier, uint64_t time)
{
    uint64_t quit_time = courier->quit_time;

    return MIN(time, quit_time);
}

/* Waits for news, for `fd` unless it is -1, or until `time`. Returns whether `fd` is readable. */
static bool await(struct courier *courier, int fd, uint64_t time)
{
    struct pollfd sources[] = {{fd, POLLIN, 0}, {courier->news_fd, POLLIN, 0}};
    uint64_t now = monotonic_now();
    struct timespec timeout = timespec_of(MAX(time, now) - now);
    eventfd_t count;

    ppoll(sources, COUNT_OF(sources), time == NEVER ? NULL : &timeout, NULL);
    if (eventfd_read(courier->news_fd, &count) == 0)
        courier->has_news = true;
    return sources[0].revents;
}

static bool run_program(struct courier *courier, const char *path, struct error *error)
{
    uint64_t start = monotonic_now(), limit = start + courier->patience.run;
    struct hook hook;

    if (!hook_start(&hook, courier->program, path, courier->folder->invoker, error))
        return false;
    while (monotonic_now() < before_quitting(courier, limit)) {
        if (await(courier, hook.pidfd, before_quitting(courier, limit)))
            return hook_finish(&hook, error);
    }
    error_set(error, "the program was still running after %s, and was stopped",
              format_duration(monotonic_now() - start).text);
    hook_stop(&hook);
    return false;
}

/* Returns whether the part needs no further attempt. */
static bool deliver(struct courier *courier, const struct part *part)
{
    const struct folder *folder = courier->folder;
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
    if (!run_program(courier, path, &error)) {
        print_notice("cannot deliver %s: %s; it will be tried again", path, error.message);
        return false;
    }
    courier->pause = courier->patience.first_pause;
    print_notice("delivered %s", path);
    return folder_remove(folder, part, SUFFIX_UNDELIVERED);
}

static void pause_after_failure(struct courier *courier)
{
    uint64_t end = monotonic_now() + courier->pause;

    while (!is_stopping(courier) && monotonic_now() < end)
        await(courier, -1, end);
    courier->pause = MIN(2 * courier->pause, courier->patience.longest_pause);
}

/* Returns whether all were delivered. An ordinary round gives way to the last one. */
static bool make_round(struct courier *courier, bool last)
{
    struct part reached = {0};
    int failures_in_a_row = 0;
    bool complete = true;

    for (;;) {
        CLEANUP(listing_deinit)
        struct listing due = folder_list(courier->folder, SUFFIX_UNDELIVERED, &reached);

        vector_each (part, &due.oldest) {
            if (last ? monotonic_now() >= courier->quit_time ||
                           failures_in_a_row == LAST_ROUND_FAILURES
                     : is_stopping(courier))
                return false;
            reached = *part;
            failures_in_a_row = deliver(courier, part) ? 0 : failures_in_a_row + 1;
            if (failures_in_a_row) {
                complete = false;
                pause_after_failure(courier);
            }
        }
        if (due.count == due.oldest.count)
            return complete;
    }
}

static void *make_rounds(void *argument)
{
    struct courier *courier = argument;

    while (!is_stopping(courier)) {
        courier->has_news = false;
        if (make_round(courier, false) && !courier->has_news)
            await(courier, -1, NEVER);
    }
    make_round(courier, true);
    return NULL;
}

static int start_thread(struct courier *courier)
{
    pthread_attr_t attributes;
    sigset_t all;

    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);

    int failure = pthread_create(&courier->thread, &attributes, make_rounds, courier);
    pthread_attr_destroy(&attributes);
    return failure;
}

struct courier *courier_start(const struct folder *folder, const char *program,
                              struct courier_patience patience, struct error *error)
{
    struct courier *courier = allocate(1, sizeof(*courier));

    *courier = (struct courier){.folder = folder,
                                .program = program,
                                .patience = patience,
                                .news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                .quit_time = NEVER,
                                .pause = patience.first_pause};
    if (courier->news_fd >= 0 && (errno = start_thread(courier)) == 0)
        return courier;
    error_set(error, "cannot start a thread for --on-rotate: %m");
    close_variable(&courier->news_fd);
    free(courier);
    return NULL;
}

void courier_notify(struct courier *courier)
{
    eventfd_write(courier->news_fd, 1);
}

void courier_stop(struct courier *courier)
{
    courier->quit_time = monotonic_now() + courier->patience.last_round;
    courier_notify(courier);
    pthread_join(courier->thread, NULL);

    CLEANUP(listing_deinit)
    struct listing left = folder_list(courier->folder, SUFFIX_UNDELIVERED, NULL);
    if (left.count)
        print_notice("warning: %s undelivered %s in %s for the next run with --on-rotate",
                     format_count(left.count).text, left.count == 1 ? "trace waits" : "traces wait",
                     courier->folder->path);
    close(courier->news_fd);
    free(courier);
}
