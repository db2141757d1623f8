/*
 * growing_tool [OPTION...] - < TRACE takes kiri-analyze's options. It keeps one tally, and after
 * each frame of the trace takes a profile and writes its report, ended by a form feed. Each is
 * written only after the next frame was read, and the last after the tally is gone.
 */
#include "analyzer/input/trace.h"
#include "analyzer/model/fold/fold.h"
#include "analyzer/options.h"

static bool write_report(const struct options *options, struct profile *profile,
                         struct error *error)
{
    struct report_request request = {profile, .sort = options->selection.order,
                                     .limit = options->limit};
    bool written = options->report->write(&request, stdout, error);

    putchar('\f');
    profile_deinit(profile);
    *profile = (struct profile){0};
    return written;
}

static bool follow(const struct options *options, struct trace_reader *reader,
                   struct profile *profile, struct error *error)
{
    CLEANUP(tally_deinit) struct tally tally;
    CLEANUP(trace_input_deinit) struct trace_input input;

    tally_init(&tally, &options->selection);

    bool going = trace_input_init(&input, &tally, reader, "standard input", error);
    while (going && !input.ended)
        going = trace_input_read_frame(&input, error) &&
                (!profile->nodes.count || write_report(options, profile, error)) &&
                fold(&tally, profile, error);
    return going;
}

int main(int argc, char **argv)
{
    CLEANUP(options_deinit) struct options options;
    CLEANUP(profile_deinit) struct profile profile = {0};
    struct trace_reader *reader = NULL;
    struct error error;
    bool done = options_parse(&options, argc, argv, &error) &&
                (reader = trace_reader_open(stdin, "standard input", &error)) &&
                follow(&options, reader, &profile, &error) &&
                write_report(&options, &profile, &error);

    trace_reader_close(reader);
    if (!done)
        print_notice("%s", error.message);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
