#include "daemon/options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

#include "daemon/target/lineage.h"
#include "lib/base/embed.h"
#include "lib/base/error.h"
#include "lib/base/units.h"
#include "objects/tables/table_request.h"

EMBED(help_text, "daemon/help.txt");

enum {
    PROCESS_FREQUENCY = 999,
    FLEET_FREQUENCY = 49,
    MAX_FREQUENCY = 20000, /* beyond this the timer's own cost swamps the program */
    ALLOCATION_PERIOD = 512 << 10,
    LARGEST_ALLOCATION_PERIOD = 1 << 30,
    SMALLEST_MAX_STACK = 1 << 10,
    LARGEST_MAX_STACK = 8 << 20,
};

enum long_option {
    OPTION_CGROUP = 256,
    OPTION_ALL,
    OPTION_NO_CHILDREN,
    OPTION_ARGUMENTS,
    OPTION_MAX_STACK,
    OPTION_WALL,
    OPTION_ALLOC,
    OPTION_CALLS,
    OPTION_CALLERS,
    OPTION_TABLE,
    OPTION_ROTATE,
    OPTION_KEEP,
    OPTION_ON_ROTATE,
};

static const struct option long_options[] = {
    {"pid", required_argument, NULL, 'p'},
    {"cgroup", required_argument, NULL, OPTION_CGROUP},
    {"all", no_argument, NULL, OPTION_ALL},
    {"no-children", no_argument, NULL, OPTION_NO_CHILDREN},
    {"arguments", no_argument, NULL, OPTION_ARGUMENTS},
    {"output", required_argument, NULL, 'o'},
    {"frequency", required_argument, NULL, 'F'},
    {"duration", required_argument, NULL, 'd'},
    {"max-stack", required_argument, NULL, OPTION_MAX_STACK},
    {"wall", no_argument, NULL, OPTION_WALL},
    {"alloc", optional_argument, NULL, OPTION_ALLOC},
    {"event", required_argument, NULL, 'e'},
    {"calls", optional_argument, NULL, OPTION_CALLS},
    {"callers", no_argument, NULL, OPTION_CALLERS},
    {"table", required_argument, NULL, OPTION_TABLE},
    {"rotate", required_argument, NULL, OPTION_ROTATE},
    {"keep", required_argument, NULL, OPTION_KEEP},
    {"on-rotate", required_argument, NULL, OPTION_ON_ROTATE},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

__attribute__((format(printf, 1, 2))) static _Noreturn void misuse(const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    print_notice("%s (see --help)", text);
    exit(EXIT_MISUSE);
}

static _Noreturn void print_and_exit(const char *text)
{
    exit(fputs(text, stdout) < 0 || fflush(stdout) != 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

/* Commas or white space, so that "$(pgrep name)" works too. */
static void add_pids(pid_list *pids, const char *list)
{
    AUTO_FREE char *copy = copy_string(list);
    char *position;
    const char *word = strtok_r(copy, ", \t\r\n", &position);

    do {
        uint64_t pid;

        if (!word || !parse_count(word, INT32_MAX, &pid) || !pid)
            misuse("--pid takes process ids, as in 4321,4322, not '%s'", list);
        if (!pid_list_holds(pids, pid))
            vector_push(pids, pid);
    } while ((word = strtok_r(NULL, ", \t\r\n", &position)));
}

/* A comma inside brackets belongs to the name, as in `add(int, int)`. */
static void add_globs(word_list *globs, const char *list)
{
    for (const char *start = list, *end = list;; start = ++end) {
        for (int depth = 0; *end && (*end != ',' || depth > 0); end++)
            depth += (strchr("([<", *end) != NULL) - (strchr(")]>", *end) != NULL);
        start += strspn(start, " ");
        if (start == end)
            misuse("--calls takes patterns, as in --calls='lattice.c:*,malloc', not '%s'", list);
        vector_push(globs, format_string("%.*s", (int)(end - start), start));
        if (!*end)
            return;
    }
}

static uint64_t time_argument(const char *flag, const char *text, uint64_t least)
{
    uint64_t time;

    if (!parse_duration(text, &time))
        misuse("%s takes a time such as 10s, 2m or 1h, not '%s'", flag, text);
    if (time < least)
        misuse("%s must be at least %s", flag, format_duration(least).text);
    return time;
}

static void check_table(const char *text)
{
    struct table_request request;
    struct error error;
    bool valid = table_request_parse(&request, text, &error);

    table_request_deinit(&request);
    if (!valid)
        misuse("%s", error.message);
}

static void add_events(struct source_options *source, const char *list)
{
    AUTO_FREE char *copy = copy_string(list);
    struct counted_event event;
    struct error error;

    for (char *rest = copy; rest;) {
        const char *word = strsep(&rest, ",");

        if (!counted_event_parse(word + strspn(word, " "), &event, &error))
            misuse("%s", error.message);
        vector_each (earlier, &source->events) {
            if (earlier->name == event.name)
                misuse("--event %s is given twice", event.name);
        }
        if (source->events.count == MAX_EVENT_KINDS)
            misuse("--event takes at most %d events", MAX_EVENT_KINDS);
        vector_push(&source->events, event);
    }
}

static void take_allocation_period(struct options *options, const char *value)
{
    uint64_t *period = &options->instruments.allocation_period;

    *period = ALLOCATION_PERIOD;
    if (value && (!parse_size(value, period) || !*period || *period > LARGEST_ALLOCATION_PERIOD))
        misuse("--alloc takes a size from 1 to 1G, as in --alloc=64K, not '%s'", value);
    options->has_fixed_period = value;
    options->source.allocations = true;
}

static void take_option(struct options *options, int option, const char *value)
{
    switch (option) {
    case 'p':
        add_pids(&options->target.pids, value);
        break;
    case OPTION_CGROUP:
        if (!*value || options->target.cgroup)
            misuse("--cgroup takes the path of one cgroup");
        options->target.cgroup = value;
        break;
    case OPTION_ALL:
        options->target.kind = TARGET_ALL;
        break;
    case OPTION_NO_CHILDREN:
        options->target.no_children = true;
        break;
    case OPTION_ARGUMENTS:
        options->target.arguments = true;
        break;
    case 'o':
        if (!*value)
            misuse("--output needs a path");
        options->output.path = value;
        break;
    case 'F':
        if (!parse_count(value, MAX_FREQUENCY, &options->source.frequency) ||
            !options->source.frequency)
            misuse("--frequency takes a number from 1 to %d, not '%s'", MAX_FREQUENCY, value);
        break;
    case 'd':
        options->duration = time_argument("--duration", value, MILLISECOND);
        break;
    case OPTION_MAX_STACK:
        if (!parse_size(value, &options->source.max_stack) ||
            options->source.max_stack < SMALLEST_MAX_STACK ||
            options->source.max_stack > LARGEST_MAX_STACK)
            misuse("--max-stack takes a size from 1K to 8M, not '%s'", value);
        break;
    case OPTION_WALL:
        options->source.wall = true;
        break;
    case OPTION_ALLOC:
        take_allocation_period(options, value);
        break;
    case 'e':
        add_events(&options->source, value);
        break;
    case OPTION_CALLS:
        options->instruments.calls = true;
        if (value)
            add_globs(&options->instruments.call_globs, value);
        break;
    case OPTION_CALLERS:
        options->instruments.calls = options->instruments.callers = true;
        break;
    case OPTION_TABLE:
        check_table(value);
        vector_push(&options->instruments.tables, value);
        break;
    case OPTION_ROTATE:
        options->output.rotate = time_argument("--rotate", value, 100 * MILLISECOND);
        break;
    case OPTION_KEEP:
        if (!parse_size(value, &options->output.keep) || !options->output.keep)
            misuse("--keep takes a size such as 500M or 2G, not '%s'", value);
        break;
    case OPTION_ON_ROTATE:
        options->output.on_rotate = value;
        break;
    case 'h':
        print_and_exit(help_text);
    default:
        print_and_exit("kiri-sampled " KIRI_VERSION "\n");
    }
}

static void choose_target(struct options *options)
{
    bool all = options->target.kind == TARGET_ALL;
    int given = all + (options->target.pids.count > 0) + !!options->target.cgroup +
                !!options->target.command;

    if (given > 1 && options->target.command && options->instruments.calls &&
        !options->instruments.call_globs.count)
        misuse("'%s' would be a command to run; if it is a pattern, write --calls='%s'",
               options->target.command[0], options->target.command[0]);
    if (given > 1 && options->target.command && options->source.allocations &&
        isdigit((unsigned char)*options->target.command[0]))
        misuse("'%s' would be a command to run; if it is a size, write --alloc=%s",
               options->target.command[0], options->target.command[0]);
    if (given != 1)
        misuse("give %s of --pid PID, -- COMMAND, --cgroup PATH and --all",
               given ? "only one" : "one");
    if (!all)
        options->target.kind = options->target.command  ? TARGET_COMMAND
                               : options->target.cgroup ? TARGET_CGROUP
                                                        : TARGET_PIDS;
}

static void complete(struct options *options)
{
    bool broad = options->target.kind == TARGET_CGROUP || options->target.kind == TARGET_ALL;

    if (broad && (options->instruments.calls || options->instruments.tables.count))
        misuse("%s needs --pid or a command", options->instruments.calls ? "--calls" : "--table");
    if (broad && options->source.allocations)
        misuse("--alloc needs --pid or a command");
    if (options->target.no_children && options->target.kind != TARGET_PIDS)
        misuse("--no-children needs --pid");
    if (!options->output.rotate && (options->output.keep || options->output.on_rotate))
        misuse("%s needs --rotate", options->output.keep ? "--keep" : "--on-rotate");
    if (options->output.rotate && options->output.path && strcmp(options->output.path, "-") == 0)
        misuse("--rotate needs a folder as its --output");
    if (!options->output.path)
        options->output.path = options->output.rotate ? "kiri-traces" : DEFAULT_TRACE;
    if (!options->source.frequency)
        options->source.frequency = broad ? FLEET_FREQUENCY : PROCESS_FREQUENCY;
    options->source.target = options->target.kind;
    options->source.faults = options->instruments.calls;
    options->source.no_children = options->target.no_children;
    if (options->instruments.tables.count)
        options->source.flag_needing_bpf = "--table";
}

void options_parse(struct options *options, int argc, char **argv)
{
    *options = (struct options){.source.max_stack = LARGEST_MAX_STACK,
                                .instruments.target = &options->target};
    for (;;) {
        const char *word = argv[optind];
        int option = getopt_long(argc, argv, "+:p:o:F:d:e:hV", long_options, NULL);

        if (option == -1)
            break;
        if (option == ':')
            misuse("%s needs a value", word);
        if (option == '?')
            misuse("unknown option %s", word);
        take_option(options, option, optarg);
        while (option == 'p' && optind < argc && isdigit((unsigned char)*argv[optind]))
            add_pids(&options->target.pids, argv[optind++]); /* as from an unquoted $(pgrep) */
    }
    if (optind < argc)
        options->target.command = argv + optind;
    choose_target(options);
    complete(options);
}

void options_deinit(struct options *options)
{
    vector_each (glob, &options->instruments.call_globs)
        free((char *)*glob);
    vector_deinit(&options->instruments.call_globs);
    vector_deinit(&options->instruments.tables);
    vector_deinit(&options->source.events);
    vector_deinit(&options->target.pids);
}
