/* kiri-tokenize: lines of text in, tokens out. */
#include <fcntl.h>
#include <stdio.h>

#include "lib/base/error.h"
#include "tokenizer/command_line.h"
#include "tokenizer/tokenize/line_reader.h"
#include "tokenizer/tokenize/printer.h"

enum {
    FAILURES_SHOWN = 10
};

static const char usage[] =
    "Usage: kiri-tokenize [options] [FILE...]\n"
    "Splits Japanese text (UTF-8, one text a line) into words, as Sudachi does.\n"
    "Prints each word's surface, part of speech and normalised form, and EOS after\n"
    "each line. With no FILE, or with -, reads standard input.\n"
    "\n" DICTIONARY_AND_MODE_USAGE
    "  -a, --all                         add dictionary form, reading, dictionary number,\n"
    "                                    synonym groups and, for an unknown word, (OOV)\n"
    "  -h, --help\n"
    "      --version\n";

struct run {
    const char *dictionary_name;
    enum kiri_mode mode;
    struct kiri_tokenizer *tokenizer;
    struct printer printer;
    size_t failed_texts;
};

static void parse_options(struct run *run, int count, char **arguments)
{
    static const struct option known[] = {{"dict", required_argument, NULL, 'd'},
                                          {"mode", required_argument, NULL, 'm'},
                                          {"all", no_argument, NULL, 'a'},
                                          COMMON_OPTIONS};

    for (int option; (option = getopt_long(count, arguments, "d:m:ah", known, NULL)) != -1;) {
        if (option == 'd')
            run->dictionary_name = optarg;
        else if (option == 'm')
            run->mode = mode_from_option(optarg);
        else if (option == 'a')
            run->printer.all_fields = true;
        else
            exit_for_common_option(option, "kiri-tokenize", usage);
    }
}

/* A line that fails still gets its EOS, so that the output stays in step with the input. */
static void tokenize_piece(struct run *run, const struct piece *piece, const char *file_name)
{
    struct kiri_error error;

    if (kiri_tokenize(run->tokenizer, piece->text.bytes, piece->text.size, run->mode, &error))
        print_tokens(&run->printer, run->tokenizer);
    else if (++run->failed_texts <= FAILURES_SHOWN)
        print_notice("%s, line %zu: %s", file_name, piece->line, error.message);
    if (piece->ends_line)
        print_end_of_text(&run->printer);
}

static bool tokenize_file(struct run *run, const char *path)
{
    bool is_standard_input = strcmp(path, "-") == 0;
    const char *name = is_standard_input ? "standard input" : path;
    AUTO_CLOSE int fd = is_standard_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct line_reader reader = {.fd = fd};

    while (fd >= 0 && line_reader_fill(&reader)) {
        for (struct piece piece; line_reader_next(&reader, &piece);)
            tokenize_piece(run, &piece, name);
        /* Before every read, so that a program at the other end of a pipe gets its answer. */
        if (!printer_flush(&run->printer))
            return false;
        if (reader.at_end)
            return true;
    }
    print_notice("cannot read %s: %m", name);
    return false;
}

int main(int count, char **arguments)
{
    struct run run = {.dictionary_name = "core", .mode = KIRI_MODE_C};
    struct kiri_error error;

    parse_options(&run, count, arguments);
    struct kiri_dictionary *dictionary = kiri_dictionary_open(run.dictionary_name, &error);
    if (!dictionary) {
        print_notice("%s", error.message);
        return EXIT_FAILURE;
    }

    run.tokenizer = kiri_tokenizer_new(dictionary);
    bool good = optind < count || tokenize_file(&run, "-");
    for (int i = optind; i < count && !ferror(stdout); i++)
        good &= tokenize_file(&run, arguments[i]);
    if (run.failed_texts > FAILURES_SHOWN)
        print_notice("%zu more texts failed", run.failed_texts - FAILURES_SHOWN);

    printer_deinit(&run.printer);
    kiri_tokenizer_free(run.tokenizer);
    kiri_dictionary_close(dictionary);
    return good && !run.failed_texts ? EXIT_SUCCESS : EXIT_FAILURE;
}
