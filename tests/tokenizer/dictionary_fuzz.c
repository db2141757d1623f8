/* Fuzzes whichever reader the input is for: .kiri, Sudachi's .dic, or else the three .def files. */
#include "tokenizer/convert/draft.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static volatile char sink;

static void touch(struct kiri_string text)
{
    for (size_t i = 0; i < text.size; i++)
        sink = text.bytes[i];
}

static void tokenize_with(const struct kiri_dictionary *dictionary)
{
    static const char text[] =
        "ab ABC 1,234.50.6 (a)--ba 東京都庁(とう)に三千行ったアイスピーか゛𠮷\u200d";
    struct kiri_tokenizer *tokenizer = kiri_tokenizer_new(dictionary);
    const struct kiri_token *token;

    for (int mode = KIRI_MODE_A; mode <= KIRI_MODE_C; mode++) {
        kiri_tokenize(tokenizer, text, sizeof(text) - 1, mode, NULL);
        for (size_t i = 0; (token = kiri_token_at(tokenizer, i)); i++) {
            touch(token->surface);
            touch(token->part_of_speech);
            touch(token->normalized_form);
            touch(token->dictionary_form);
            touch(token->reading);
            touch((struct kiri_string){(const char *)token->synonym_groups,
                                       token->synonym_group_count * sizeof(uint32_t)});
        }
    }
    kiri_tokenizer_free(tokenizer);
}

/* The size and checksum are mended, or no mutation would get past them. */
static void fuzz_kiri(const uint8_t *bytes, size_t size)
{
    AUTO_FREE struct file_header *file = memcpy(allocate(size, 1), bytes, size);
    struct kiri_dictionary dictionary = {0};
    struct error error;

    if (size >= sizeof(*file)) {
        file->file_size = size;
        file->checksum = format_checksum(file, size);
    }
    if (dictionary_load(&dictionary, file, size, &error))
        tokenize_with(&dictionary);
}

static void fuzz_sudachi(const struct sudachi_file *source)
{
    CLEANUP(draft_deinit) struct draft draft = {0};
    struct error error;

    if (draft_grammar(&draft, source, &error))
        draft_lexicon(&draft, source, &error);
}

/* The three files, with a form feed after each. */
static void fuzz_definitions(const uint8_t *bytes, size_t size)
{
    CLEANUP(definitions_deinit) struct definitions definitions = {0};
    const uint8_t *end = bytes + size, *feed;
    struct error error;

    for (int kind = 0; kind < DEFINITION_FILE_COUNT && (feed = memchr(bytes, '\f', end - bytes));
         kind++) {
        FILE *file = fmemopen((void *)bytes, feed + 1 - bytes, "r");

        definitions_read(&definitions, kind, file, &error);
        fclose(file);
        bytes = feed + 1;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct sudachi_file source;
    struct error error;

    if (format_identify(bytes, size) == FILE_KIRI)
        fuzz_kiri(bytes, size);
    else if (sudachi_file_init(&source, bytes, size, &error))
        fuzz_sudachi(&source);
    else if (size)
        fuzz_definitions(bytes, size);
    return 0;
}
