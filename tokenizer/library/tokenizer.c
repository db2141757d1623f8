/* The public interface, and the order of the stages of an analysis. */
#include <stdio.h>

#include "tokenizer/analysis/lattice.h"
#include "tokenizer/analysis/path.h"
#include "tokenizer/kiri.h"

struct kiri_tokenizer {
    const struct kiri_dictionary *dictionary;
    struct input_text input;
    struct key_search keys;
    struct lattice lattice;
    struct path path;
    VECTOR(struct kiri_token) tokens;
};

static void publish_error(const struct error *cause, struct kiri_error *error)
{
    if (error)
        snprintf(error->message, sizeof(error->message), "%s", cause->message);
}

struct kiri_dictionary *kiri_dictionary_open(const char *name, struct kiri_error *error)
{
    struct kiri_dictionary *dictionary = allocate(1, sizeof(*dictionary));
    struct error cause;

    if (dictionary_init(dictionary, name, &cause))
        return dictionary;
    publish_error(&cause, error);
    kiri_dictionary_close(dictionary);
    return NULL;
}

void kiri_dictionary_close(struct kiri_dictionary *dictionary)
{
    if (dictionary)
        dictionary_deinit(dictionary);
    free(dictionary);
}

struct kiri_tokenizer *kiri_tokenizer_new(const struct kiri_dictionary *dictionary)
{
    struct kiri_tokenizer *tokenizer = allocate(1, sizeof(*tokenizer));

    tokenizer->dictionary = dictionary;
    lattice_init(&tokenizer->lattice, &dictionary->grammar);
    path_init(&tokenizer->path, dictionary, &tokenizer->input);
    return tokenizer;
}

void kiri_tokenizer_free(struct kiri_tokenizer *tokenizer)
{
    if (!tokenizer)
        return;
    vector_deinit(&tokenizer->tokens);
    path_deinit(&tokenizer->path);
    lattice_deinit(&tokenizer->lattice);
    key_search_deinit(&tokenizer->keys);
    input_text_deinit(&tokenizer->input);
    free(tokenizer);
}

static void publish_tokens(struct kiri_tokenizer *tokenizer, const char *text)
{
    const struct input_character *characters = tokenizer->input.characters.items;

    vector_reserve(&tokenizer->tokens, tokenizer->path.words.count);
    vector_each (word, &tokenizer->path.words) {
        const struct word_info *info = &word->info;
        uint32_t begin = characters[word->begin].origin, end = characters[word->end].origin;

        tokenizer->tokens.items[tokenizer->tokens.count++] = (struct kiri_token){
            .surface = {text + begin, end - begin},
            .part_of_speech =
                grammar_part_of_speech(&tokenizer->dictionary->grammar, info->part_of_speech),
            .normalized_form = word_info_form(info, FORM_NORMALIZED),
            .dictionary_form = word_info_form(info, FORM_DICTIONARY),
            .reading = word_info_form(info, FORM_READING),
            .synonym_groups = info->lists[LIST_SYNONYM_GROUPS],
            .synonym_group_count = info->list_counts[LIST_SYNONYM_GROUPS],
            .out_of_vocabulary = word->out_of_vocabulary,
        };
    }
}

static bool analyse(struct kiri_tokenizer *tokenizer, const char *text, size_t size,
                    enum kiri_mode mode, struct error *error)
{
    const struct kiri_dictionary *dictionary = tokenizer->dictionary;
    struct path *path = &tokenizer->path;

    if ((unsigned)mode > KIRI_MODE_C)
        return fail(error, "cannot tokenize: %d is not a mode", mode);
    if (size > KIRI_TEXT_LIMIT)
        return fail(error, "cannot tokenize %zu bytes: the limit is %d; cut with kiri_piece_size",
                    size, KIRI_TEXT_LIMIT);
    if (!input_text_build(&tokenizer->input, &dictionary->characters, text, size, error))
        return false;

    viterbi_search(&tokenizer->lattice, &tokenizer->keys, dictionary, &tokenizer->input);
    path_follow(path, &tokenizer->lattice);
    join_numbers(path);
    join_katakana(path);
    if (mode != KIRI_MODE_C)
        split_words(path, mode == KIRI_MODE_A ? LIST_SPLIT_A : LIST_SPLIT_B);
    if (path->damaged)
        return fail(error,
                    "cannot tokenize: a word in the dictionary is damaged; convert it again");

    publish_tokens(tokenizer, text);
    return true;
}

bool kiri_tokenize(struct kiri_tokenizer *tokenizer, const char *text, size_t size,
                   enum kiri_mode mode, struct kiri_error *error)
{
    struct error cause;

    tokenizer->tokens.count = 0;
    if (analyse(tokenizer, text, size, mode, &cause))
        return true;
    publish_error(&cause, error);
    return false;
}

size_t kiri_token_count(const struct kiri_tokenizer *tokenizer)
{
    return tokenizer->tokens.count;
}

const struct kiri_token *kiri_token_at(const struct kiri_tokenizer *tokenizer, size_t index)
{
    return index < tokenizer->tokens.count ? &tokenizer->tokens.items[index] : NULL;
}
