#include "tokenizer/convert/sudachi_file.h"

#include <utf8proc.h>

enum {
    HEADER_SIZE = 272,
    PARAMETERS_SIZE = 6,
};

bool sudachi_damaged(struct error *error, const char *cause)
{
    return fail(error, "it is damaged (%s); download it again", cause);
}

static size_t take_length(struct cursor *cursor)
{
    size_t first = cursor_integer(cursor, 1);

    return first < 128 ? first : (first - 128) * 256 + cursor_integer(cursor, 1);
}

struct cursor sudachi_take_string(struct cursor *cursor)
{
    return cursor_split(cursor, take_length(cursor) * sizeof(uint16_t));
}

struct cursor sudachi_take_ids(struct cursor *cursor)
{
    return cursor_split(cursor, cursor_integer(cursor, 1) * sizeof(uint32_t));
}

bool sudachi_file_init(struct sudachi_file *file, const void *bytes, size_t size,
                       struct error *error)
{
    enum file_kind kind = format_identify(bytes, size);
    struct cursor rest = cursor_over(bytes, size);

    if (kind != FILE_SUDACHI_SYSTEM && kind != FILE_SUDACHI_SYSTEM_WITHOUT_SYNONYMS)
        return fail(error, "%s", format_describe(kind));
    if (size > INT32_MAX)
        return fail(error, "it is larger than the limit of 2 GiB");
    *file = (struct sudachi_file){.whole = rest, .has_synonyms = kind == FILE_SUDACHI_SYSTEM};
    cursor_take(&rest, HEADER_SIZE);

    file->part_of_speech_count = cursor_integer(&rest, 2);
    file->parts_of_speech = rest;
    for (int i = 0; i < file->part_of_speech_count * PART_OF_SPEECH_FIELDS; i++)
        sudachi_take_string(&rest);

    file->right_id_count = cursor_integer(&rest, 2);
    file->left_id_count = cursor_integer(&rest, 2);
    file->connection_costs =
        cursor_split(&rest, sizeof(int16_t) * file->left_id_count * file->right_id_count);
    file->trie = cursor_split(&rest, cursor_integer(&rest, 4) * sizeof(uint32_t));
    file->word_id_table = cursor_split(&rest, cursor_integer(&rest, 4));
    file->word_count = cursor_integer(&rest, 4);
    file->word_parameters = cursor_split(&rest, (size_t)file->word_count * PARAMETERS_SIZE);
    file->word_info_positions = cursor_split(&rest, file->word_count * sizeof(uint32_t));
    if (rest.failed)
        return sudachi_damaged(error, "cut short");
    if (!file->connection_costs.left)
        return sudachi_damaged(error, "no connection costs");
    return true;
}

bool sudachi_append_utf8(text_buffer *text, struct cursor string)
{
    vector_reserve(text, text->count + string.left / 2 * 3);
    while (string.left) {
        int32_t code_point = cursor_integer(&string, 2);

        if (code_point >> 10 == 0xd800 >> 10) {
            int32_t low = cursor_integer(&string, 2);

            if (low >> 10 != 0xdc00 >> 10)
                return false;
            code_point = 0x10000 + ((code_point & 0x3ff) << 10) + (low & 0x3ff);
        }
        if (!utf8proc_codepoint_valid(code_point))
            return false;
        text->count += utf8proc_encode_char(code_point, (uint8_t *)text->items + text->count);
    }
    return true;
}

bool sudachi_read_parameters(const struct sudachi_file *file, uint32_t word_id,
                             struct word_parameters *parameters)
{
    struct cursor cursor = file->word_parameters;

    cursor_take(&cursor, (size_t)word_id * PARAMETERS_SIZE);
    parameters->left_id = cursor_integer(&cursor, 2);
    parameters->right_id = cursor_integer(&cursor, 2);
    parameters->cost = (int16_t)cursor_integer(&cursor, 2);
    parameters->is_last = false;
    return !cursor.failed;
}

static struct cursor find_record(const struct sudachi_file *file, uint32_t word_id)
{
    struct cursor positions = file->word_info_positions, record = file->whole;

    cursor_take(&positions, word_id * sizeof(uint32_t));
    cursor_take(&record, cursor_integer(&positions, 4));
    return positions.failed ? positions : record;
}

bool sudachi_read_word(const struct sudachi_file *file, uint32_t word_id, struct sudachi_word *word)
{
    struct cursor record = find_record(file, word_id);

    *word = (struct sudachi_word){0};
    word->forms[FORM_HEADWORD] = sudachi_take_string(&record);
    word->key_size = take_length(&record);
    word->part_of_speech = cursor_integer(&record, 2);
    word->forms[FORM_NORMALIZED] = sudachi_take_string(&record);

    int32_t lemma_id = (int32_t)cursor_integer(&record, 4);
    if (lemma_id >= 0 && (uint32_t)lemma_id != word_id) {
        struct cursor lemma = find_record(file, lemma_id);

        word->forms[FORM_DICTIONARY] = sudachi_take_string(&lemma);
    }

    word->forms[FORM_READING] = sudachi_take_string(&record);
    word->lists[LIST_SPLIT_A] = sudachi_take_ids(&record);
    word->lists[LIST_SPLIT_B] = sudachi_take_ids(&record);
    sudachi_take_ids(&record); /* the word's structure, which the analysis does not use */
    if (file->has_synonyms)
        word->lists[LIST_SYNONYM_GROUPS] = sudachi_take_ids(&record);
    return !record.failed && !word->forms[FORM_DICTIONARY].failed;
}
