/* kiri-sampled: records a trace. */
#include <signal.h>
#include <sys/resource.h>

#include "daemon/inject/guardian/guardian.h"
#include "daemon/session.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

#define TERMINATION_PATIENCE (2 * SECOND)

/* Every object that a target maps is held open. */
static void raise_file_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static void print_summary(struct session *session)
{
    struct recorder_progress progress = recorder_progress(session->recorder);
    const char *path = session->options->output.path;
    AUTO_FREE char *word = text_shell_word(path);

    print_notice(
        "recorded %s samples in %s, %s lost; %s in %s", format_count(progress.samples).text,
        format_duration(session->ended - session->began).text, format_count(progress.lost).text,
        format_size(progress.bytes).text, strcmp(path, "-") == 0 ? "standard output" : path);

    struct target *target = session->target;
    bool left_children = target->pids.count && target_has_ended(target) &&
                         survivors_print(&session->collector.tracker);
    if (!progress.samples && !left_children && !session->options->source.wall)
        print_notice("the target used almost no CPU time; --wall shows where it waits");
    if (strcmp(path, DEFAULT_TRACE) == 0)
        print_notice("read it with: kiri-analyze");
    else if (strcmp(path, "-") != 0)
        print_notice("read it with: kiri-analyze %s", word);
}

/* False if `deadline`, or a signal to stop, comes first. */
static bool await_command(struct target *target, int signal_fd, uint64_t deadline)
{
    while (!target_has_ended(target)) {
        struct received_signal signal = signals_take(signal_fd);

        if ((signal.number && signal.number != SIGUSR1) || monotonic_now() >= deadline) {
            print_notice("the command is still running, as process %d", target->command.pid);
            return false;
        }
        signals_wait(signal_fd, target_wake_fd(target), -1, deadline);
    }
    return true;
}

/* The command gets the signal that stopped us, SIGTERM after --duration, else none. */
static int see_command_out(struct target *target, int signal_fd, bool recorded, bool is_due,
                           struct received_signal stopped_by)
{
    bool timed_out = is_due && !stopped_by.number && !target_has_ended(target);

    if (timed_out)
        kill(target->command.pid, SIGTERM);
    else if (stopped_by.number && !stopped_by.from_terminal)
        kill(target->command.pid, stopped_by.number);

    bool ended = await_command(target, signal_fd,
                               timed_out ? monotonic_now() + TERMINATION_PATIENCE : INT64_MAX);
    int status = ended ? command_reap(&target->command) : EXIT_SUCCESS;
    if (!recorded)
        return EXIT_FAILURE;
    return timed_out && status == 128 + SIGTERM ? EXIT_SUCCESS : status;
}

static int record(const struct options *options, struct target *target, struct output *output,
                  int signal_fd)
{
    struct session session;
    struct error error;

    raise_file_limit();
    session_init(&session, options, target, output, signal_fd);

    bool recorded = session_record(&session, &error);
    if (recorded)
        print_summary(&session);
    else
        print_notice("%s", error.message);

    struct received_signal stopped_by = session.stopped_by;
    bool is_due = session.timed_out;
    session_deinit(&session);
    if (target->kind == TARGET_COMMAND)
        return see_command_out(target, signal_fd, recorded, is_due, stopped_by);
    return recorded ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(const struct options *options, const struct invoker *invoker, struct output *output)
{
    struct target target;
    struct error error;
    int status = EXIT_FAILURE;

    if (target_open(&target, &options->target, invoker, &error)) {
        AUTO_CLOSE int signal_fd = signals_open();

        if (signal_fd >= 0)
            status = record(options, &target, output, signal_fd);
        else
            print_notice("cannot watch for signals: %m");
    } else {
        print_notice("%s", error.message);
    }
    target_close(&target);
    return status;
}

int main(int argc, char **argv)
{
    struct options options;
    struct invoker invoker;
    struct error error;
    int status = EXIT_FAILURE;

    if (argc && strcmp(argv[0], GUARDIAN_NAME) == 0)
        return guardian_run(argc, argv);
    options_parse(&options, argc, argv);
    invoker_init(&invoker);

    struct output *output = (options.output.rotate ? folder_output_open : file_output_open)(
        &options.output, &invoker, &error);
    if (output) {
        status = run(&options, &invoker, output);
        output->operations->close(output);
    } else {
        print_notice("%s", error.message);
    }
    invoker_deinit(&invoker);
    options_deinit(&options);
    return status;
}
