/* kiri-analyze: read, select, fold into one profile, and write one report. */
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "analyzer/companions.h"
#include "analyzer/input/load.h"
#include "analyzer/live/live.h"
#include "analyzer/options.h"
#include "analyzer/report/text/verdict.h"
#include "lib/base/result_file.h"

enum {
    DEFAULT_TERMINAL_WIDTH = 80,
    EXIT_REGRESSION = 3,
};

static void fit_to_terminal(struct report_request *request, int fd)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    struct winsize size;

    if (!isatty(fd))
        return;
    request->width =
        ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : DEFAULT_TERMINAL_WIDTH;
    request->colour = !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0);
}

/* The model's text is printable already, and print_notice would escape it again. */
static void print_warnings(const struct profile *profile, const char *prefix)
{
    vector_each (warning, &profile->summary.warnings)
        fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, prefix, *warning);
}

static bool load_base(struct profile *base, const struct profile *profile,
                      const struct options *options, struct error *error)
{
    if (!load_profile(base, NULL, &options->bases, &options->selection, options->output, error))
        return fail(error, "--base: %s", error->message);
    if (base->metric.unit == profile->metric.unit)
        return strcasecmp(base->metric.name, profile->metric.name) == 0 ||
               fail(error, "cannot compare %s with the base's %s; see --metric",
                    profile->metric.noun, base->metric.noun);
    if (!unit_is_measured(base->metric.unit) || !unit_is_measured(profile->metric.unit))
        return fail(error, "cannot compare the two, as the counts of one have no unit; for folded "
                           "stacks give it with --unit, or fold both");
    return fail(error, "cannot compare %s with the base's %s; see --metric and --unit",
                unit_words(profile->metric.unit)->name, unit_words(base->metric.unit)->name);
}

/* `base` is filled by --base, or by an input that holds both before and after. */
static bool load(struct profile *profile, struct profile *base, const struct options *options,
                 struct error *error)
{
    const struct report *report = options->report;

    if (!load_profile(profile, options->bases.count ? NULL : base, &options->inputs,
                      &options->selection, options->output, error))
        return false;
    if ((report->traits & REPORT_CALLS) && !profile->has_calls)
        return fail(error, "cannot write %s: %s", report->name, profile->summary.no_calls_reason);
    if (options->selection.order == SORT_CALLS && !profile->has_calls)
        return fail(error, "cannot sort by calls: %s", profile->summary.no_calls_reason);
    if (options->bases.count)
        return load_base(base, profile, options, error);
    if (!base->nodes.count)
        return true;
    if (report->traits & REPORT_COMPARES)
        return options_allow_comparison(options, error);
    profile_warn(profile,
                 "--format %s cannot show a comparison, so it shows only the counts after.",
                 report->name);
    return true;
}

static struct report_request request_for(const struct options *options,
                                         const struct result_file *output)
{
    struct report_request request = {.sort = options->selection.order,
                                     .limit = options->limit,
                                     .source_roots = options->selection.source_roots};

    fit_to_terminal(&request, fileno(output->file));
    return request;
}

static bool analyze(const struct options *options, struct result_file *output, bool *regressed,
                    struct error *error)
{
    const struct report *report = options->report;
    CLEANUP(profile_deinit) struct profile profile = {0}, base = {0};
    CLEANUP(comparison_deinit) struct comparison comparison = {0};
    CLEANUP(gate_deinit) struct gate gate = {0};
    CLEANUP(companions_deinit) profile_list companions = {0};
    struct report_request request = request_for(options, output);

    request.profile = &profile;
    if (request.width && (report->traits & REPORT_BINARY))
        return fail(error, "cannot write %s to a terminal, as it is binary; give --output FILE",
                    report->name);
    if (!load(&profile, &base, options, error))
        return false;
    if (base.nodes.count && (report->traits & REPORT_COMPARES)) {
        comparison_init(&comparison, &profile, &base, request.sort);
        request.comparison = &comparison;
    }
    if (options->gates && !gate_judge(&gate, &profile, &comparison, options->fail_over, error))
        return false;
    request.gate = options->gates ? &gate : NULL;
    companions_load(&companions, &profile, options);
    request.companions = companions;

    bool written =
        report->write(&request, output->file, error) && result_file_commit(output, error);
    if (!written || output->file != stdout || !(report->traits & REPORT_WARNS)) {
        if (request.comparison)
            print_warnings(&base, "In the base: ");
        print_warnings(&profile, "");
    }
    *regressed = written && gate.regressions.count;
    if (*regressed) {
        AUTO_FREE char *text = describe_regressions(&gate);

        fprintf(stderr, "%s: %s\n", program_invocation_short_name, text);
    }
    return written;
}

static bool act(const struct options *options, bool *regressed, struct error *error)
{
    CLEANUP(result_file_close) struct result_file output;

    if (!result_file_open(&output, options->action == ACTION_REPORT ? options->output : NULL,
                          error))
        return false;
    if (options->action == ACTION_REPORT)
        return analyze(options, &output, regressed, error);
    if (options->action == ACTION_LIVE) {
        struct report_request request = request_for(options, &output);

        return follow_live(options->inputs.items[0], &options->selection, &request, error) &&
               result_file_commit(&output, error);
    }
    if (options->action == ACTION_HELP)
        print_usage(output.file);
    else
        fputs("kiri-analyze " KIRI_VERSION "\n", output.file);
    return result_file_commit(&output, error);
}

int main(int argc, char **argv)
{
    CLEANUP(options_deinit) struct options options;
    struct error error;
    bool regressed = false;

    /* A reader that has seen enough, such as head, ends us quietly; a file limit is an error. */
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_IGN);
    /* Left to itself, glibc raises this after the first large table, and keeps the memory. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
    if (!options_parse(&options, argc, argv, &error)) {
        print_notice("%s (see kiri-analyze --help)", error.message);
        return EXIT_MISUSE;
    }
    if (!act(&options, &regressed, &error)) {
        print_notice("%s", error.message);
        return EXIT_FAILURE;
    }
    return regressed ? EXIT_REGRESSION : EXIT_SUCCESS;
}
