/* kiri-bench: tokenizes a corpus over and over, and reports how fast. */
#include <inttypes.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "bench/corpus.h"
#include "lib/base/clock.h"
#include "tokenizer/command_line.h"

static const char usage[] =
    "Usage: kiri-bench [options]\n"
    "Tokenizes a corpus on one thread, and reports texts, characters and tokens a second of CPU\n"
    "time, with a checksum of the tokens.\n"
    "\n" DICTIONARY_AND_MODE_USAGE
    "  -c, --corpus FILE|short|long      lines of text, or a JSON array (default short)\n"
    "  -l, --limit N                     only its first N texts\n"
    "  -s, --seconds S                   make whole passes for this much CPU time (default 2)\n"
    "  -p, --passes N                    make exactly N passes instead\n"
    "  -h, --help\n"
    "      --version\n";

struct options {
    const char *dictionary, *corpus;
    enum kiri_mode mode;
    uint64_t limit, duration, passes;
};

struct benchmark {
    const struct corpus *corpus;
    struct kiri_tokenizer *tokenizer;
    enum kiri_mode mode;
    uint64_t passes;
    uint64_t tokens, checksum; /* of the first pass */
    uint64_t first_pass_time, total_time;
};

static uint64_t positive_count(const char *text, const char *complaint)
{
    uint64_t count;

    if (!parse_count(text, UINT64_MAX, &count) || !count)
        exit_for_misuse(complaint);
    return count;
}

static struct options parse_options(int count, char **arguments)
{
    static const struct option known[] = {{"dict", required_argument, NULL, 'd'},
                                          {"mode", required_argument, NULL, 'm'},
                                          {"corpus", required_argument, NULL, 'c'},
                                          {"limit", required_argument, NULL, 'l'},
                                          {"seconds", required_argument, NULL, 's'},
                                          {"passes", required_argument, NULL, 'p'},
                                          COMMON_OPTIONS};
    struct options options = {"core", "short", KIRI_MODE_C, UINT64_MAX, 2 * SECOND, 0};

    for (int option;
         (option = getopt_long(count, arguments, "d:m:c:l:s:p:h", known, NULL)) != -1;) {
        if (option == 'd')
            options.dictionary = optarg;
        else if (option == 'm')
            options.mode = mode_from_option(optarg);
        else if (option == 'c')
            options.corpus = optarg;
        else if (option == 'l')
            options.limit = positive_count(optarg, "--limit takes a number of texts, 1 or more");
        else if (option == 'p')
            options.passes = positive_count(optarg, "--passes takes a number, 1 or more");
        else if (option != 's')
            exit_for_common_option(option, "kiri-bench", usage);
        else if (!parse_duration(optarg, &options.duration))
            exit_for_misuse("--seconds takes a time, such as 10 or 0.5");
    }
    if (optind < count)
        exit_for_misuse("expected only options; name a file of texts with --corpus");
    return options;
}

static void sum_tokens(struct benchmark *benchmark)
{
    const struct kiri_token *token;

    for (size_t i = 0; (token = kiri_token_at(benchmark->tokenizer, i)); i++) {
        const struct kiri_string fields[] = {
            token->surface,
            token->part_of_speech,
            token->normalized_form,
            token->dictionary_form,
            token->reading,
            {(const char *)token->synonym_groups, token->synonym_group_count * sizeof(uint32_t)},
        };

        benchmark->tokens++;
        benchmark->checksum += token->out_of_vocabulary;
        for (size_t field = 0; field < COUNT_OF(fields); field++)
            benchmark->checksum =
                XXH64(fields[field].bytes, fields[field].size, benchmark->checksum);
    }
}

static bool run_pass(struct benchmark *benchmark, struct error *error)
{
    struct kiri_error cause;

    vector_each (text, &benchmark->corpus->texts) {
        for (size_t at = 0, size; at < text->size; at += size) {
            size = kiri_piece_size(text->bytes + at, text->size - at);
            if (!kiri_tokenize(benchmark->tokenizer, text->bytes + at, size, benchmark->mode,
                               &cause))
                return fail(error, "%s", cause.message);
            if (!benchmark->passes)
                sum_tokens(benchmark);
        }
    }
    benchmark->passes++;
    return true;
}

/* How many more passes to make before looking at the clock, which is a system call. */
static uint64_t next_batch(const struct benchmark *benchmark, const struct options *options)
{
    if (options->passes)
        return options->passes - benchmark->passes;
    if (benchmark->total_time >= options->duration)
        return 0;
    return 1 + benchmark->passes * MILLISECOND / (benchmark->total_time + 1);
}

static bool run_passes(struct benchmark *benchmark, const struct options *options,
                       struct error *error)
{
    uint64_t start = read_clock(CLOCK_THREAD_CPUTIME_ID);

    for (uint64_t batch = 1; batch; batch = next_batch(benchmark, options)) {
        while (batch--) {
            if (!run_pass(benchmark, error))
                return false;
        }
        benchmark->total_time = read_clock(CLOCK_THREAD_CPUTIME_ID) - start;
        if (benchmark->passes == 1)
            benchmark->first_pass_time = benchmark->total_time;
    }
    return true;
}

static void report(const struct benchmark *benchmark, uint64_t load_time)
{
    /* The first pass warms the caches and takes the checksum, so it counts only if it is alone. */
    double pass_time = benchmark->passes == 1
                           ? (double)benchmark->total_time
                           : (double)(benchmark->total_time - benchmark->first_pass_time) /
                                 (double)(benchmark->passes - 1);
    const struct {
        const char *name;
        uint64_t count;
    } rows[] = {{"texts", benchmark->corpus->texts.count},
                {"characters", benchmark->corpus->characters},
                {"tokens", benchmark->tokens}};

    printf("dictionary  loaded in %s\n", format_duration(load_time).text);
    printf("passes      %s in %s of CPU time\n", format_count(benchmark->passes).text,
           format_duration(benchmark->total_time).text);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        printf("%-10s  %s a pass, %s a second\n", rows[i].name, format_count(rows[i].count).text,
               format_count((double)rows[i].count * SECOND / pass_time).text);
    printf("checksum    %016" PRIx64 "\n", benchmark->checksum);
}

static bool measure(const struct options *options, const struct corpus *corpus, struct error *error)
{
    uint64_t start = read_clock(CLOCK_THREAD_CPUTIME_ID);
    struct kiri_error cause;
    struct kiri_dictionary *dictionary = kiri_dictionary_open(options->dictionary, &cause);
    if (!dictionary)
        return fail(error, "%s", cause.message);

    uint64_t load_time = read_clock(CLOCK_THREAD_CPUTIME_ID) - start;
    struct benchmark benchmark = {
        .corpus = corpus, .tokenizer = kiri_tokenizer_new(dictionary), .mode = options->mode};
    bool good = run_passes(&benchmark, options, error);
    if (good)
        report(&benchmark, load_time);
    kiri_tokenizer_free(benchmark.tokenizer);
    kiri_dictionary_close(dictionary);
    return good;
}

int main(int count, char **arguments)
{
    struct options options = parse_options(count, arguments);
    CLEANUP(corpus_deinit) struct corpus corpus = {0};
    struct error error;

    if (corpus_init(&corpus, options.corpus, options.limit, &error) &&
        measure(&options, &corpus, &error))
        return flush_standard_output() ? EXIT_SUCCESS : EXIT_FAILURE;
    print_notice("%s", error.message);
    return EXIT_FAILURE;
}
