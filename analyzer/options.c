#include "analyzer/options.h"

#include <getopt.h>
#include <math.h>
#include <sys/stat.h>

#include "analyzer/model/names/suggest.h"
#include "lib/base/embed.h"

#define DEFAULT_TRACE "kiri.trace"

EMBED(usage_text, "analyzer/usage.txt");

enum long_option {
    OPTION_BASE = 256,
    OPTION_COST_CENTRE,
    OPTION_FAIL_OVER,
    OPTION_FOCUS,
    OPTION_FROM,
    OPTION_FULL_NAMES,
    OPTION_GROUP,
    OPTION_IGNORE,
    OPTION_INLINE,
    OPTION_LIMIT,
    OPTION_LIVE,
    OPTION_METRIC,
    OPTION_MINE,
    OPTION_NO_INLINE,
    OPTION_PER,
    OPTION_PID,
    OPTION_SORT,
    OPTION_SOURCE_ROOT,
    OPTION_THREAD,
    OPTION_TIME,
    OPTION_TO,
    OPTION_UNIT,
    OPTION_VERSION,
};

static const struct option long_options[] = {
    {"base", required_argument, NULL, OPTION_BASE},
    {"cost-center", required_argument, NULL, OPTION_COST_CENTRE},
    {"cost-centre", required_argument, NULL, OPTION_COST_CENTRE},
    {"fail-over", required_argument, NULL, OPTION_FAIL_OVER},
    {"focus", required_argument, NULL, OPTION_FOCUS},
    {"format", required_argument, NULL, 'f'},
    {"from", required_argument, NULL, OPTION_FROM},
    {"full-names", no_argument, NULL, OPTION_FULL_NAMES},
    {"group", required_argument, NULL, OPTION_GROUP},
    {"help", no_argument, NULL, 'h'},
    {"ignore", required_argument, NULL, OPTION_IGNORE},
    {"inline", no_argument, NULL, OPTION_INLINE},
    {"limit", required_argument, NULL, OPTION_LIMIT},
    {"live", no_argument, NULL, OPTION_LIVE},
    {"metric", required_argument, NULL, OPTION_METRIC},
    {"mine", no_argument, NULL, OPTION_MINE},
    {"no-inline", no_argument, NULL, OPTION_NO_INLINE},
    {"output", required_argument, NULL, 'o'},
    {"per", required_argument, NULL, OPTION_PER},
    {"pid", required_argument, NULL, OPTION_PID},
    {"sort", required_argument, NULL, OPTION_SORT},
    {"source-root", required_argument, NULL, OPTION_SOURCE_ROOT},
    {"thread", required_argument, NULL, OPTION_THREAD},
    {"time", required_argument, NULL, OPTION_TIME},
    {"to", required_argument, NULL, OPTION_TO},
    {"unit", required_argument, NULL, OPTION_UNIT},
    {"version", no_argument, NULL, OPTION_VERSION},
    {0},
};

struct keyword {
    const char *word;
    int value;
};

/* With the words that OTP's and GHC's profilers use for the same orders. */
static const struct keyword sort_keys[] = {
    {"own", SORT_OWN},         {"total", SORT_TOTAL},
    {"calls", SORT_CALLS},     {"name", SORT_NAME},
    {"time", SORT_OWN},        {"acc", SORT_TOTAL},
    {"mfa", SORT_NAME},        {"individual", SORT_OWN},
    {"inherited", SORT_TOTAL}, {0},
};
static const struct keyword groupings[] = {{"module", GROUP_MODULE},
                                           {"object", GROUP_OBJECT},
                                           {"thread", GROUP_THREAD},
                                           {"process", GROUP_PROCESS},
                                           {"command", GROUP_COMMAND},
                                           {"task", GROUP_TASK},
                                           {0}};
static const struct keyword time_kinds[] = {
    {"cpu", TIME_CPU}, {"waiting", TIME_WAITING}, {"both", TIME_BOTH}, {0}};
static const struct keyword bare_units[] = {
    {"samples", UNIT_SAMPLES}, {"bytes", UNIT_BYTES}, {"events", UNIT_EVENTS}, {0}};
static const struct keyword time_units[] = {
    {"ns", 1}, {"us", MICROSECOND}, {"ms", MILLISECOND}, {"s", SECOND}, {0}};

static bool choose(const struct keyword *keywords, const char *word, int *value)
{
    while (keywords->word && strcasecmp(keywords->word, word) != 0)
        keywords++;
    *value = keywords->value;
    return keywords->word;
}

static bool parse_pids(struct selection *selection, const char *list)
{
    AUTO_FREE char *copy = copy_string(list);
    uint64_t pid;

    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        if (!parse_count(word + strspn(word, " "), UINT32_MAX, &pid) || !pid)
            return false;
        vector_push(&selection->pids, pid);
    }
    return true;
}

static bool parse_unit(struct selection *selection, const char *word)
{
    int scale, unit = UNIT_NANOSECONDS;
    bool is_time = choose(time_units, word, &scale);
    bool valid = is_time || choose(bare_units, word, &unit);

    selection->unit = unit;
    selection->scale = is_time ? scale : 1;
    return valid;
}

static bool parse_percent(const char *text, double *percent)
{
    char *end;

    *percent = strtod(text, &end);
    return end > text && text + strspn(text, "0123456789.") == end &&
           (!*end || strcmp(end, "%") == 0) && isfinite(*percent);
}

/* The format of files with this suffix, or NULL. */
static const struct report *report_for_suffix(const char *suffix)
{
    static const struct {
        const char *suffix;
        const struct report *report;
    } usual[] = {{"svg", &flamegraph_report},
                 {"htm", &html_report},
                 {"pb.gz", &pprof_report},
                 {"speedscope.json", &speedscope_report}};

    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        if (strcasecmp(suffix, usual[i].suffix) == 0)
            return usual[i].report;
    }
    return report_find(suffix);
}

static bool choose_report(struct options *options, const char *name, struct error *error)
{
    struct suggestions near = {.pattern = name};

    options->report = report_find(name);
    if (options->report)
        return true;
    for (size_t i = 0; report_at(i); i++) {
        const struct report *report = report_at(i);

        suggestions_offer(&near, report == report_for_suffix(name) ? name : report->name,
                          report->name);
    }

    AUTO_FREE char *ending = suggestions_ending(&near);
    return fail(error, "there is no format '%s'%s", name, near.count ? ending : "");
}

static const struct report *default_report(const char *output)
{
    for (const char *dot = output; dot && (dot = strchr(dot, '.'));) {
        const struct report *report = report_for_suffix(++dot);

        if (report)
            return report;
    }
    return &top_report;
}

/* For a word that getopt refused. */
static bool refuse_option(const char *word, struct error *error)
{
    if (optopt && optopt < OPTION_BASE && optopt != 'h')
        return fail(error, "there is no option -%c", optopt);

    AUTO_FREE char *name = format_string("%.*s", (int)strcspn(word + 2, "="), word + 2);
    if (optopt)
        return fail(error, "--%s takes no value", name);

    struct suggestions near = {.pattern = name};
    for (const struct option *option = long_options; option->name; option++)
        suggestions_offer(&near, option->name, option->name);
    return near.count ? fail(error, "there is no option --%s; did you mean --%s?", name,
                             near.nearest[0].text)
                      : fail(error, "there is no option --%s", name);
}

/* Returns NULL, or what the value should have been. */
static const char *parse_value(struct options *options, int option, const char *text)
{
    struct selection *selection = &options->selection;
    uint64_t count = 0;
    int value;
    bool valid;

    switch (option) {
    case OPTION_FROM:
    case OPTION_TO:
        valid = moment_parse(text, option == OPTION_FROM ? &selection->from : &selection->to);
        return valid ? NULL : "a time such as 90s, 14:30 or '2026-03-01 14:30:05'";
    case OPTION_FAIL_OVER:
        options->gates = true;
        return parse_percent(text, &options->fail_over) ? NULL : "a percentage, such as 5%";
    case OPTION_PID:
        return parse_pids(selection, text) ? NULL : "process ids, such as 4321 or 4321,4322";
    case OPTION_PER:
        valid = parse_count(text, UINT32_MAX, &selection->passes) && selection->passes;
        return valid ? NULL : "a number of passes, 1 or more";
    case OPTION_LIMIT:
        valid = strcasecmp(text, "all") == 0 || parse_count(text, SIZE_MAX, &count);
        options->limit = count ? count : SIZE_MAX;
        return valid ? NULL : "a number, or 0 for all";
    case OPTION_SORT:
        valid = choose(sort_keys, text, &value);
        selection->order = value;
        return valid ? NULL : "own, total, calls or name";
    case OPTION_GROUP:
        valid = choose(groupings, text, &value);
        selection->grouping = value;
        return valid ? NULL : "module, object, thread, task, process or command";
    case OPTION_TIME:
        valid = choose(time_kinds, text, &value);
        selection->time = value;
        return valid ? NULL : "cpu, waiting or both";
    case OPTION_METRIC:
        selection->metric = strcasecmp(text, TIME_METRIC) == 0 ? NULL : text;
        return *text ? NULL : "a name, such as time";
    default:
        return parse_unit(selection, text) ? NULL : "samples, ns, us, ms, s, bytes or events";
    }
}

static string_list *list_for(struct options *options, int option)
{
    switch (option) {
    case OPTION_BASE:
        return &options->bases;
    case OPTION_COST_CENTRE:
        return &options->selection.cost_centres;
    case OPTION_FOCUS:
        return &options->selection.focus;
    case OPTION_IGNORE:
        return &options->selection.ignore;
    case OPTION_SOURCE_ROOT:
        return &options->selection.source_roots;
    case OPTION_THREAD:
        return &options->selection.threads;
    default:
        return NULL;
    }
}

/* A script's commands inherit its pipe, so a pipe alone does not mean that it is to be read. */
static const char *default_input(const struct options *options)
{
    struct stat status;

    if (fstat(STDIN_FILENO, &status) != 0 || !(S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode)))
        return DEFAULT_TRACE;
    if (options->action == ACTION_LIVE)
        return "-";
    if (access(DEFAULT_TRACE, F_OK) != 0)
        return ungetc(getchar(), stdin) == EOF ? DEFAULT_TRACE : "-";
    print_notice("reading " DEFAULT_TRACE "; to read standard input instead, add -");
    return DEFAULT_TRACE;
}

bool options_allow_comparison(const struct options *options, struct error *error)
{
    unsigned traits = options->report->traits;

    if (!(traits & REPORT_COMPARES))
        return fail(error,
                    "--format %s cannot show a comparison; --base works with top, json and "
                    "flamegraph",
                    options->report->name);
    if (!(traits & REPORT_LIMITS) && options->limit && options->limit != SIZE_MAX)
        return fail(error,
                    "--limit would keep different stacks on each side of --base, and --format %s "
                    "would show that as a change; narrow both with --focus or --cost-centre",
                    options->report->name);
    return true;
}

static bool fit_to_report(struct options *options, int inline_option, struct error *error)
{
    struct selection *selection = &options->selection;
    unsigned traits = options->report->traits;

    if (options->bases.count && !options_allow_comparison(options, error))
        return false;
    if (options->gates && !options->bases.count)
        return fail(error, "--fail-over needs --base, to compare with");
    if (selection->metric && selection->time != TIME_BOTH)
        return fail(error, "--time chooses a kind of time, so it cannot go with --metric %s",
                    selection->metric);
    selection->time_must_match_calls = traits & REPORT_REAL_FUNCTIONS;
    selection->inline_frames =
        inline_option ? inline_option == OPTION_INLINE : !(traits & REPORT_REAL_FUNCTIONS);
    selection->short_names &= (traits & REPORT_SHORT_NAMES) != 0;
    selection->with_charges = traits & REPORT_CHARGES;
    selection->with_waits = traits & REPORT_WAITS;
    selection->with_stalls = traits & REPORT_STALLS;
    selection->by_line = traits & REPORT_LINES;
    selection->by_run = options->gates;
    selection->by_thread =
        options->gates || (traits & (REPORT_THREADS | REPORT_TIMELINE | REPORT_SECONDS));
    selection->timeline = traits & REPORT_SECONDS    ? TIMELINE_SECONDS
                          : traits & REPORT_TIMELINE ? TIMELINE_OVERVIEW
                                                     : TIMELINE_NONE;
    selection->stack_limit = traits & REPORT_LIMITS ? 0 : options->limit;
    selection->may_be_empty = options->bases.count;
    return true;
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
    int option, index, inline_option = 0;

    *options = (struct options){.selection = {.passes = 1, .scale = 1, .short_names = true}};
    while ((option = getopt_long(argc, argv, ":f:o:h", long_options, &index)) != -1) {
        string_list *list = list_for(options, option);
        const char *expected;

        if (list) {
            vector_push(list, optarg);
        } else if (option == 'h' || option == OPTION_VERSION) {
            options->action = option == 'h' ? ACTION_HELP : ACTION_VERSION;
            return true;
        } else if (option == 'o') {
            options->output = optarg;
        } else if (option == 'f') {
            if (!choose_report(options, optarg, error))
                return false;
        } else if (option == OPTION_INLINE || option == OPTION_NO_INLINE) {
            inline_option = option;
        } else if (option == OPTION_LIVE) {
            options->action = ACTION_LIVE;
        } else if (option == OPTION_MINE) {
            options->selection.mine = true;
        } else if (option == OPTION_FULL_NAMES) {
            options->selection.short_names = false;
        } else if (option == ':') {
            return fail(error, "%s needs a value", argv[optind - 1]);
        } else if (option == '?') {
            return refuse_option(argv[optind - 1], error);
        } else if ((expected = parse_value(options, option, optarg))) {
            return fail(error, "--%s needs %s, not '%s'", long_options[index].name, expected,
                        optarg);
        }
    }
    if (!options->report)
        options->report = default_report(options->output);
    if (!fit_to_report(options, inline_option, error))
        return false;
    for (; optind < argc; optind++)
        vector_push(&options->inputs, argv[optind]);
    if (!options->inputs.count)
        vector_push(&options->inputs, default_input(options));
    if (options->action == ACTION_LIVE && (options->report != &top_report || options->output ||
                                           options->bases.count || options->inputs.count > 1))
        return fail(
            error,
            "--live shows one trace in the terminal, so it takes no --format, --output or --base");
    return true;
}

void options_deinit(struct options *options)
{
    vector_deinit(&options->inputs);
    vector_deinit(&options->bases);
    vector_deinit(&options->selection.threads);
    vector_deinit(&options->selection.pids);
    vector_deinit(&options->selection.focus);
    vector_deinit(&options->selection.ignore);
    vector_deinit(&options->selection.cost_centres);
    vector_deinit(&options->selection.source_roots);
}

void print_usage(FILE *out)
{
    fputs(usage_text, out);
    for (size_t i = 0; report_at(i); i++)
        fprintf(out, "  %-12s %s\n", report_at(i)->name, report_at(i)->purpose);
}
