/* kiri-symbolize: names the unnamed code of a trace. */
#include <getopt.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/base/embed.h"
#include "lib/base/result_file.h"
#include "lib/base/units.h"
#include "lib/trace/reader.h"
#include "symbolize/builds.h"

EMBED(help_text, "symbolize/help.txt");

struct options {
    VECTOR(const char *) folders;
    const char *trace, *output; /* NULL: in place */
};

static _Noreturn void misuse(const char *problem)
{
    print_notice("%s; see --help", problem);
    exit(EXIT_MISUSE);
}

static void parse_options(struct options *options, int count, char **words)
{
    static const struct option known[] = {
        {"symbols", required_argument, NULL, 's'},
        {"output", required_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
    };

    for (int letter; (letter = getopt_long(count, words, "o:h", known, NULL)) != -1;) {
        if (letter == 's')
            vector_push(&options->folders, optarg);
        else if (letter == 'o')
            options->output = optarg;
        else if (letter == '?')
            misuse("cannot use these options");
        else
            exit(fputs(letter == 'h' ? help_text : "kiri-symbolize " KIRI_VERSION "\n", stdout) <
                 0);
    }
    if (optind != count - 1)
        misuse("expected one trace");
    if (options->output && strcmp(options->output, "-") == 0 && isatty(STDOUT_FILENO))
        misuse("a trace is not for a terminal");
    options->trace = words[optind];
}

/* Reads it all. `is_whole` says whether a copy loses nothing, not even bytes that are damaged. */
static bool check_trace(FILE *file, const char *name, bool *is_whole, struct error *error)
{
    struct trace_reader *reader = trace_reader_open(file, name, error);
    struct trace_event event = {0};
    bool is_readable = reader;

    *is_whole = true;
    while (is_readable && event.kind != TRACE_EVENT_END) {
        is_readable = trace_reader_next(reader, &event, error);
        *is_whole &= event.kind != TRACE_EVENT_DAMAGE &&
                     (event.kind != TRACE_EVENT_END || event.end.finished);
    }
    trace_reader_close(reader);
    return is_readable && (fseek(file, 0, SEEK_SET) == 0 ||
                           fail(error, "cannot read %s twice: %m; save it as a file first", name));
}

static bool is_same_file(FILE *file, const char *path)
{
    struct stat one, other;

    return fstat(fileno(file), &one) == 0 && stat(path, &other) == 0 &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

/* A trace shows what ran, so its copy is for the same eyes. */
static void copy_access(FILE *from, const struct result_file *to)
{
    struct stat status;

    if (to->destination && fstat(fileno(from), &status) == 0) {
        (void)!fchown(fileno(to->file), status.st_uid, status.st_gid);
        fchmod(fileno(to->file), status.st_mode & DEFFILEMODE);
    }
}

/* Returns how many addresses got a name. */
static uint64_t report(const struct builds *builds)
{
    uint64_t asked = 0, named = 0;

    for (size_t i = 0; i < builds->by_id.count; i++) {
        const struct build *build = builds->by_id.items[i];

        asked += build->asked;
        named += build->named;
        if (build->asked && !build->named)
            print_notice("found no names for %s, whose build id is %s", build->object,
                         (const char *)intern_key(&builds->ids, i, NULL));
    }
    if (asked)
        print_notice("named %s of %s addresses", format_count(named).text,
                     format_count(asked).text);
    else
        print_notice("nothing to name: the trace has no unnamed code with a build id");
    return named;
}

static bool rewrite(const struct options *options, FILE *trace, struct builds *builds,
                    struct error *error)
{
    CLEANUP(result_file_close) struct result_file output = {0};
    const char *path = options->output ?: options->trace;
    bool is_whole, replaces = is_same_file(trace, path);

    if (!check_trace(trace, options->trace, &is_whole, error))
        return false;
    if (replaces && !is_whole)
        return fail(error,
                    "%s is damaged, unfinished or still being written, so it is not replaced; "
                    "write a copy with -o",
                    options->trace);
    vector_each (folder, &options->folders) {
        if (!builds_search(builds, *folder, error))
            return false;
    }
    if (!result_file_open(&output, path, error))
        return false;
    copy_access(trace, &output);
    if (!trace_rename(trace, options->trace, fileno(output.file), output.name, &builds->namer,
                      error))
        return false;
    return (!report(builds) && replaces) || result_file_commit(&output, error);
}

static bool symbolize(const struct options *options, struct error *error)
{
    FILE *trace = fopen(options->trace, "re");

    if (!trace)
        return fail(error, "cannot open %s: %m", options->trace);

    struct warnings *warnings = warnings_create();
    struct builds builds;
    bool done = builds_init(&builds, warnings, error) && rewrite(options, trace, &builds, error);

    builds_deinit(&builds);
    warnings_destroy(warnings);
    fclose(trace);
    return done;
}

int main(int count, char **words)
{
    struct options options = {0};
    struct rlimit files;
    struct error error;

    parse_options(&options, count, words);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) /* each object's file is held open */
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    bool done = symbolize(&options, &error);
    if (!done)
        print_notice("%s", error.message);
    vector_deinit(&options.folders);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
