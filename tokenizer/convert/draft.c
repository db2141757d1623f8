#include "tokenizer/convert/draft.h"

struct section_bytes {
    void *bytes;
    size_t size;
};

struct section_list {
    struct section_bytes sections[SECTION_COUNT];
};

#define BYTES_OF(vector)                                                                           \
    ((struct section_bytes){(vector).items, (vector).count * sizeof(*(vector).items)})

static struct section_list list_sections(const struct draft *draft)
{
    return (struct section_list){{
        [SECTION_CONNECTION_COSTS] = BYTES_OF(draft->connection_costs),
        [SECTION_PARTS_OF_SPEECH] = BYTES_OF(draft->parts_of_speech),
        [SECTION_PART_OF_SPEECH_TEXT] = BYTES_OF(draft->part_of_speech_text),
        [SECTION_TRIE] = BYTES_OF(draft->trie),
        [SECTION_WORD_PARAMETERS] = BYTES_OF(draft->word_parameters),
        [SECTION_WORD_IDS] = BYTES_OF(draft->word_ids),
        [SECTION_WORD_INFOS] = BYTES_OF(draft->word_infos),
        [SECTION_CHARACTER_PAGES] = BYTES_OF(draft->character_pages),
        [SECTION_CHARACTERS] = BYTES_OF(draft->characters),
        [SECTION_REWRITE_RULES] = BYTES_OF(draft->rewrite_rules),
        [SECTION_REWRITE_TEXT] = BYTES_OF(draft->rewrite_text),
        [SECTION_OOV_CATEGORIES] = BYTES_OF(draft->oov_categories),
        [SECTION_OOV_WORDS] = BYTES_OF(draft->oov_words),
    }};
}

void draft_deinit(struct draft *draft)
{
    struct section_list list = list_sections(draft);

    for (int i = 0; i < SECTION_COUNT; i++)
        free(list.sections[i].bytes);
    vector_deinit(&draft->new_left_ids);
    vector_deinit(&draft->new_right_ids);
    vector_deinit(&draft->trie_labels);
}

void *draft_assemble(const struct draft *draft, size_t *size)
{
    struct section_list list = list_sections(draft);
    struct file_header header = draft->header;

    *size = sizeof(header);
    for (int i = 0; i < SECTION_COUNT; i++) {
        header.sections[i].offset = *size + -*size % SECTION_ALIGNMENT;
        header.sections[i].size = list.sections[i].size;
        *size = header.sections[i].offset + header.sections[i].size;
    }
    memcpy(header.magic, FORMAT_MAGIC, sizeof(header.magic));
    header.version = FORMAT_VERSION;
    header.file_size = *size;

    struct file_header *file = allocate(*size, 1);
    *file = header;
    for (int i = 0; i < SECTION_COUNT; i++) {
        if (list.sections[i].size)
            memcpy((char *)file + header.sections[i].offset, list.sections[i].bytes,
                   list.sections[i].size);
    }
    file->checksum = format_checksum(file, *size);
    return file;
}
