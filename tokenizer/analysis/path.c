#include "tokenizer/analysis/path.h"

#include <utf8proc.h>

static void *allocate_chunk(long size)
{
    return reallocate(NULL, size, 1);
}

void path_init(struct path *path, const struct kiri_dictionary *dictionary,
               const struct input_text *input)
{
    *path = (struct path){.dictionary = dictionary, .input = input};
    obstack_specify_allocation(&path->strings, 0, 1, allocate_chunk, free);
    path->first_string = obstack_alloc(&path->strings, 1);
}

void path_deinit(struct path *path)
{
    obstack_free(&path->strings, NULL);
    numeric_parser_deinit(&path->numeric_parser);
    vector_deinit(&path->spare);
    vector_deinit(&path->words);
}

static struct kiri_string finish_string(struct path *path)
{
    size_t size = obstack_object_size(&path->strings);

    return (struct kiri_string){obstack_finish(&path->strings), size};
}

void path_read_word(struct path *path, uint32_t word_id, struct word_info *info)
{
    if (word_info_read(&path->dictionary->lexicon.word_infos, word_id, info) &&
        info->part_of_speech < path->dictionary->grammar.parts_of_speech.count)
        return;
    *info = (struct word_info){0};
    path->damaged = true;
}

/* The headword of an OOV word is its slice of the normalised text. */
static void describe_oov_word(struct path *path, uint32_t index, struct path_word *word)
{
    for (uint32_t at = word->begin; at < word->end; at++) {
        uint8_t bytes[4];
        size_t size = utf8proc_encode_char(path->input->characters.items[at].code_point, bytes);

        obstack_grow(&path->strings, bytes, size);
    }
    word->info = (struct word_info){
        .forms[FORM_HEADWORD] = finish_string(path),
        .part_of_speech = path->dictionary->oov.words.items[index].part_of_speech,
    };
}

static void describe_word(struct path *path, const struct lattice_node *node, uint32_t end,
                          struct path_word *word)
{
    word->begin = node->begin;
    word->end = end;
    word->categories = UINT32_MAX;
    for (uint32_t at = node->begin; at < end; at++)
        word->categories &= path->input->characters.items[at].categories;

    word->out_of_vocabulary = node->word & WORD_IS_OOV;
    if (word->out_of_vocabulary)
        describe_oov_word(path, node->word & ~WORD_IS_OOV, word);
    else
        path_read_word(path, word_id_of_entry(&path->dictionary->lexicon.word_ids, node->word),
                       &word->info);
}

static const struct lattice_node *predecessor_of(const struct lattice *lattice,
                                                 const struct lattice_node *node)
{
    return &lattice->ending_at.items[node->begin].items[node->predecessor];
}

void path_follow(struct path *path, const struct lattice *lattice)
{
    const struct lexicon *lexicon = &path->dictionary->lexicon;
    uint32_t length = path->input->characters.count;
    struct lattice_node text_end = {
        .begin = length,
        .predecessor = cheapest_connection(lattice, length, BOUNDARY_CONNECTION_ID).predecessor,
    };

    obstack_free(&path->strings, path->first_string);
    path->first_string = obstack_alloc(&path->strings, 1);
    path->damaged = false;

    /* While counting the words, ask memory for all their records at once. */
    size_t count = 0;
    for (const struct lattice_node *node = &text_end; node->begin; count++) {
        node = predecessor_of(lattice, node);
        if (!(node->word & WORD_IS_OOV))
            word_info_prefetch(&lexicon->word_infos,
                               word_id_of_entry(&lexicon->word_ids, node->word));
    }
    vector_reserve(&path->words, count);
    path->words.count = count;

    for (const struct lattice_node *next = &text_end; count--;) {
        const struct lattice_node *node = predecessor_of(lattice, next);

        describe_word(path, node, next->begin, &path->words.items[count]);
        next = node;
    }
}

struct kiri_string path_joined_form(struct path *path, size_t first, size_t end,
                                    enum word_form form)
{
    for (size_t i = first; i < end; i++) {
        struct kiri_string part = path->words.items[i].info.forms[form];

        if (part.size)
            obstack_grow(&path->strings, part.bytes, part.size);
    }
    return finish_string(path);
}

struct path_word path_joined_word(struct path *path, size_t first, size_t end)
{
    struct path_word joined = {
        .info.forms[FORM_HEADWORD] = path_joined_form(path, first, end, FORM_HEADWORD),
        .begin = path->words.items[first].begin,
        .end = path->words.items[end - 1].end,
        .categories = UINT32_MAX,
    };

    for (size_t i = first; i < end; i++) {
        joined.categories &= path->words.items[i].categories;
        joined.out_of_vocabulary |= path->words.items[i].out_of_vocabulary;
    }
    return joined;
}

static void keep_words_before(struct path *path, struct path_editor *editor, size_t end)
{
    if (editor->written != editor->read)
        memmove(&path->words.items[editor->written], &path->words.items[editor->read],
                (end - editor->read) * sizeof(struct path_word));
    editor->written += end - editor->read;
}

void path_replace(struct path *path, struct path_editor *editor, size_t first, size_t end,
                  const struct path_word *word)
{
    keep_words_before(path, editor, first);
    path->words.items[editor->written++] = *word;
    editor->read = end;
}

void path_finish_editing(struct path *path, struct path_editor *editor)
{
    keep_words_before(path, editor, path->words.count);
    path->words.count = editor->written;
}
