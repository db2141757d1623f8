/*
 * There is one thread. The trace's reader asks for bytes only between frames, when the tally is
 * whole, so keys and the screen are served while it waits for them.
 */
#include "analyzer/live/live.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "analyzer/input/trace.h"
#include "analyzer/live/screen.h"
#include "analyzer/live/view.h"
#include "lib/base/clock.h"

#define TICK (200 * MILLISECOND)
#define REPAINT_INTERVAL SECOND /* the target may write to the same terminal */
#define LONG_SILENCE (5 * SECOND)

enum {
    IDLE_FOR_EACH_DRAWING = 4 /* so that a large profile takes only part of a processor */
};

struct live {
    struct screen screen;
    struct view view;
    int input_fd, signal_fd;
    bool is_file; /* whose end is only how far it has been written */
    struct trace_reader *reader;
    uint64_t last_data, next_update, next_repaint;
    bool has_news, has_ended, quits, has_failed;
    struct error failure;
};

static void draw(struct live *live)
{
    uint64_t began = monotonic_now(), silence = began - live->last_data;
    AUTO_FREE char *silent = format_string("Silent for %s", format_duration(silence).text);
    AUTO_FREE char *footer = view_footer(&live->view, live->has_ended          ? "Ended"
                                                      : silence > LONG_SILENCE ? silent
                                                                               : "Live");

    if (live->has_news)
        view_outdate(&live->view);
    live->has_news = false;
    if (!view_render(&live->view, &live->failure)) {
        live->quits = live->has_failed = true;
        return;
    }
    screen_show(live->view.text, footer);

    uint64_t now = monotonic_now();
    live->next_update = now + MAX(TICK, IDLE_FOR_EACH_DRAWING * (now - began));
    live->next_repaint = MAX(live->next_update, now + REPAINT_INTERVAL);
}

static void take_keys(struct live *live)
{
    char keys[64];
    ssize_t count = read(live->screen.keys_fd, keys, sizeof(keys));

    live->quits |= !count || (count < 0 && errno != EAGAIN);

    /* What follows an escape is an arrow or the like. */
    for (ssize_t i = 0; i < count && keys[i] != '\033'; i++) {
        live->quits |= tolower((unsigned char)keys[i]) == 'q';
        view_press(&live->view, (char)tolower((unsigned char)keys[i]));
    }
}

static void take_signal(struct live *live)
{
    struct signalfd_siginfo signal;

    if (read(live->signal_fd, &signal, sizeof(signal)) != sizeof(signal))
        return;
    if (signal.ssi_signo == SIGTSTP) {
        screen_release(&live->screen);
        raise(SIGSTOP);
        screen_take(&live->screen);
    }
    live->quits |= signal.ssi_signo != SIGTSTP && signal.ssi_signo != SIGWINCH;
    view_outdate(&live->view);
}

/* Serves the terminal for at most a tick. Returns whether `fd`, which may be -1, can be read. */
static bool serve(struct live *live, int fd)
{
    bool is_shown = live->screen.is_taken;
    struct pollfd watched[] = {{fd, POLLIN, 0},
                               {is_shown ? live->screen.keys_fd : -1, POLLIN, 0},
                               {live->signal_fd, POLLIN, 0}};

    poll(watched, COUNT_OF(watched), (int)(TICK / MILLISECOND));
    if (watched[1].revents)
        take_keys(live);
    if (watched[2].revents)
        take_signal(live);
    if (is_shown && !live->quits &&
        (!live->view.text ||
         monotonic_now() >= (live->has_news ? live->next_update : live->next_repaint)))
        draw(live);
    return watched[0].revents;
}

static ssize_t read_growing(void *context, void *to, size_t size)
{
    struct live *live = context;

    for (int awaited = live->input_fd; !live->quits;) {
        if (!serve(live, awaited) && awaited >= 0)
            continue;

        ssize_t count = read(live->input_fd, to, size);
        if (count > 0)
            live->last_data = monotonic_now();
        if (count || !live->is_file)
            return count;
        awaited = -1;
    }
    return 0;
}

static bool open_input(struct live *live, const char *path, struct error *error)
{
    struct stat status;

    live->input_fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    if (live->input_fd < 0 || fstat(live->input_fd, &status) != 0)
        return fail(error, "cannot open %s: %m", path);
    live->is_file = S_ISREG(status.st_mode);
    return (!S_ISDIR(status.st_mode) && !isatty(live->input_fd)) ||
           fail(error, "cannot follow %s: --live takes one trace, or a pipe from kiri-sampled -o -",
                path);
}

/* Until now a signal may simply end the program, and sudo may be asking for a password. */
static bool take_terminal(struct live *live, struct error *error)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    sigset_t signals;

    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&signals, numbers[i]);
    live->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    if (live->signal_fd < 0 || sigprocmask(SIG_BLOCK, &signals, NULL) != 0)
        return fail(error, "cannot take signals: %m");
    screen_take(&live->screen);
    return true;
}

static bool select_time(struct tally *tally, const struct trace_input *input, struct error *error)
{

    if (input->ended)
        return fail(error, "cannot show the metric '%s': it is not being recorded",
                    tally->selection->metric);
    return tally_select_time(tally, (struct span){input->start, input->start}, error);
}

static bool follow(struct live *live, const char *name, struct error *error)
{
    CLEANUP(trace_input_deinit) struct trace_input input;
    struct tally *tally = &live->view.tally;

    if (!trace_input_init(&input, tally, live->reader, name, error) ||
        !select_time(tally, &input, error) || !take_terminal(live, error))
        return false;
    while (!input.ended && !live->quits && !trace_reader_is_finished(live->reader)) {
        if (!trace_input_read_frame(&input, error))
            return false;
        live->has_news = true;
    }
    live->has_ended = true;
    live->next_update = 0;
    while (!live->quits)
        serve(live, -1);
    if (live->has_failed)
        *error = live->failure;
    return !live->has_failed;
}

static void live_deinit(struct live *live)
{
    screen_close(&live->screen);
    view_deinit(&live->view);
    trace_reader_close(live->reader);
    close_variable(&live->input_fd);
    close_variable(&live->signal_fd);
}

bool follow_live(const char *path, const struct selection *selection,
                 const struct report_request *request, struct error *error)
{
    CLEANUP(live_deinit) struct live live = {.input_fd = -1, .signal_fd = -1};
    const char *name = strcmp(path, "-") ? path : "standard input";

    view_init(&live.view, selection, request);
    if (!screen_open(&live.screen, error) || !open_input(&live, path, error))
        return false;
    live.reader = trace_reader_open_source((struct trace_source){read_growing, &live}, name, error);
    if (!live.reader || !follow(&live, name, error))
        return false;

    /* What was on the screen stays in the terminal, as a pipe cannot be read again. */
    screen_release(&live.screen);
    if (!view_render(&live.view, error))
        return false;
    fputs(live.view.text, stdout);
    return true;
}
