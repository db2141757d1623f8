#include "tokenizer/dictionary/dictionary.h"

#include <inttypes.h>

#include "lib/base/cursor.h"
#include "lib/base/memory.h"
#include "tokenizer/dictionary/cache.h"

#define DAMAGED(cause) "it is damaged (" cause "); fetch or convert it again"

static bool check_header(const struct file_header *header, size_t size, struct error *error)
{
    enum file_kind kind = format_identify(header, size);

    if (kind != FILE_KIRI)
        return fail(error, "%s", format_describe(kind));
    if (size < sizeof(*header))
        return fail(error, DAMAGED("cut short in its header"));
    if (header->version != FORMAT_VERSION)
        return fail(error,
                    "it has format version %" PRIu32 ", and this Kiri reads version %d; upgrade "
                    "Kiri or convert the dictionary again",
                    header->version, FORMAT_VERSION);
    if (header->file_size != size)
        return fail(error, DAMAGED("%zu bytes instead of %" PRIu64), size, header->file_size);
    if (header->checksum != format_checksum(header, size))
        return fail(error, DAMAGED("wrong checksum"));

    for (int i = 0; i < SECTION_COUNT; i++) {
        struct cursor file = cursor_over(header, size);

        cursor_take(&file, header->sections[i].offset);
        cursor_take(&file, header->sections[i].size);
        if (file.failed || header->sections[i].offset % SECTION_ALIGNMENT)
            return fail(error, DAMAGED("section %d is out of place"), i);
    }
    return true;
}

#define BIND(array, kind)                                                                          \
    ((array).items = (const void *)((const char *)header + header->sections[kind].offset),         \
     (array).count = header->sections[kind].size / sizeof(*(array).items))

static void bind_sections(struct kiri_dictionary *dictionary, const struct file_header *header)
{
    dictionary->grammar = (struct grammar){
        .left_id_count = header->left_id_count,
        .right_id_count = header->right_id_count,
        .numeral_part_of_speech = header->numeral_part_of_speech,
        .katakana_part_of_speech = header->katakana_part_of_speech,
    };
    BIND(dictionary->grammar.connection_costs, SECTION_CONNECTION_COSTS);
    BIND(dictionary->grammar.parts_of_speech, SECTION_PARTS_OF_SPEECH);
    BIND(dictionary->grammar.part_of_speech_text, SECTION_PART_OF_SPEECH_TEXT);
    BIND(dictionary->lexicon.trie.nodes, SECTION_TRIE);
    BIND(dictionary->lexicon.parameters, SECTION_WORD_PARAMETERS);
    BIND(dictionary->lexicon.word_ids.ids, SECTION_WORD_IDS);
    BIND(dictionary->lexicon.word_infos.cells, SECTION_WORD_INFOS);
    BIND(dictionary->characters.pages, SECTION_CHARACTER_PAGES);
    BIND(dictionary->characters.characters, SECTION_CHARACTERS);
    BIND(dictionary->characters.rules, SECTION_REWRITE_RULES);
    BIND(dictionary->characters.rewrite_text, SECTION_REWRITE_TEXT);
    BIND(dictionary->oov.categories, SECTION_OOV_CATEGORIES);
    BIND(dictionary->oov.words, SECTION_OOV_WORDS);
}

bool dictionary_load(struct kiri_dictionary *dictionary, const void *file, size_t size,
                     struct error *error)
{
    if (!check_header(file, size, error))
        return false;
    bind_sections(dictionary, file);
    if (!grammar_is_sound(&dictionary->grammar) ||
        !lexicon_is_sound(&dictionary->lexicon, &dictionary->grammar) ||
        !character_table_is_sound(&dictionary->characters) ||
        !oov_table_is_sound(&dictionary->oov, &dictionary->grammar))
        return fail(error, DAMAGED("its sections contradict each other"));
    return true;
}

static bool is_edition(const char *name)
{
    return !strcmp(name, "small") || !strcmp(name, "core") || !strcmp(name, "full");
}

bool dictionary_init(struct kiri_dictionary *dictionary, const char *name, struct error *error)
{
    AUTO_FREE char *path = is_edition(name) ? cache_path(name, "kiri") : copy_string(name);

    if (!mapped_file_init(&dictionary->file, path, error)) {
        if (is_edition(name))
            error_set(error,
                      "%s; get it with `kiri-fetch-dictionary %s` (scripts/fetch-dictionary in the "
                      "source tree)",
                      error->message, name);
        return false;
    }
    if (!dictionary_load(dictionary, dictionary->file.bytes, dictionary->file.size, error))
        return fail(error, "cannot load %s: %s", path, error->message);
    return true;
}

void dictionary_deinit(struct kiri_dictionary *dictionary)
{
    mapped_file_deinit(&dictionary->file);
}
