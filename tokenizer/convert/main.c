/* kiri-convert: a Sudachi system dictionary and its three .def files in, one .kiri file out. */
#include <sys/stat.h>

#include "lib/base/result_file.h"
#include "tokenizer/command_line.h"
#include "tokenizer/convert/draft.h"

static const char usage[] =
    "Usage: kiri-convert --resources DIR SYSTEM.dic OUT.kiri\n"
    "Converts a Sudachi system dictionary for kiri-tokenize.\n"
    "\n"
    "  -r, --resources DIR   the folder with Sudachi's char.def, unk.def and rewrite.def\n"
    "  -h, --help\n"
    "      --version\n"
    "\n"
    "kiri-fetch-dictionary downloads SudachiDict and runs this for you.\n";

struct options {
    const char *resources, *source, *destination;
};

static bool same_file(const char *one, const char *other)
{
    struct stat first, second;

    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static struct options parse_options(int count, char **arguments)
{
    static const struct option known[] = {{"resources", required_argument, NULL, 'r'},
                                          COMMON_OPTIONS};
    struct options options = {0};

    for (int option; (option = getopt_long(count, arguments, "r:h", known, NULL)) != -1;) {
        if (option == 'r')
            options.resources = optarg;
        else
            exit_for_common_option(option, "kiri-convert", usage);
    }
    if (!options.resources || count - optind != 2)
        exit_for_misuse("expected --resources DIR SYSTEM.dic OUT.kiri");
    options.source = arguments[optind];
    options.destination = arguments[optind + 1];
    if (same_file(options.source, options.destination))
        exit_for_misuse("the output would replace the input");
    return options;
}

static bool convert(struct draft *draft, const struct options *options, struct error *error)
{
    CLEANUP(mapped_file_deinit) struct mapped_file file = {0};
    CLEANUP(definitions_deinit) struct definitions definitions = {0};
    struct sudachi_file source;

    if (!mapped_file_init(&file, options->source, error) ||
        !definitions_read_folder(&definitions, options->resources, error))
        return false;
    if (sudachi_file_init(&source, file.bytes, file.size, error) &&
        draft_grammar(draft, &source, error) && draft_oov_table(draft, &definitions, error) &&
        draft_lexicon(draft, &source, error) && draft_character_table(draft, &definitions, error))
        return true;
    return fail(error, "cannot convert %s: %s", options->source, error->message);
}

static bool write_draft(const struct draft *draft, struct result_file *output, struct error *error)
{
    size_t size;
    AUTO_FREE void *bytes = draft_assemble(draft, &size);

    fwrite(bytes, 1, size, output->file);
    return result_file_commit(output, error);
}

int main(int count, char **arguments)
{
    struct options options = parse_options(count, arguments);
    CLEANUP(result_file_close) struct result_file output = {0};
    CLEANUP(draft_deinit) struct draft draft = {0};
    struct error error;

    if (result_file_open(&output, options.destination, &error) &&
        convert(&draft, &options, &error) && write_draft(&draft, &output, &error))
        return EXIT_SUCCESS;
    print_notice("%s", error.message);
    return EXIT_FAILURE;
}
