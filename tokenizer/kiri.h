/*
 * Kiri splits Japanese text into words, with the results of Sudachi 0.6.
 *
 * A dictionary is read-only and serves any number of threads. A tokenizer holds the working memory
 * of one thread. A function that can fail returns false or NULL, and fills `error` unless that is
 * NULL. Running out of memory ends the process.
 */
#ifndef KIRI_H
#define KIRI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The most bytes that are analysed as one text, as in Sudachi. See kiri_piece_size. */
#define KIRI_TEXT_LIMIT 49149

enum kiri_mode {
    KIRI_MODE_A, /* shortest units: 選挙/管理/委員/会 */
    KIRI_MODE_B, /* 選挙/管理/委員会 */
    KIRI_MODE_C, /* longest units: 選挙管理委員会 */
};

struct kiri_error {
    char message[1024];
};

/* UTF-8, with no NUL after it. */
struct kiri_string {
    const char *bytes;
    size_t size;
};

/* Later versions may add members at the end. */
struct kiri_token {
    struct kiri_string surface;        /* within the text; the surfaces in order make it up */
    struct kiri_string part_of_speech; /* six fields, joined by commas */
    struct kiri_string normalized_form;
    struct kiri_string dictionary_form;
    struct kiri_string reading;
    const uint32_t *synonym_groups;
    size_t synonym_group_count;
    bool out_of_vocabulary;
};

struct kiri_dictionary;
struct kiri_tokenizer;

/* `name` is the path of a .kiri file, or "small", "core" or "full" for one in the cache folder. */
struct kiri_dictionary *kiri_dictionary_open(const char *name, struct kiri_error *error);

/* Free the dictionary's tokenizers first. Accepts NULL. */
void kiri_dictionary_close(struct kiri_dictionary *dictionary);

struct kiri_tokenizer *kiri_tokenizer_new(const struct kiri_dictionary *dictionary);

/* Accepts NULL. */
void kiri_tokenizer_free(struct kiri_tokenizer *tokenizer);

/* Replaces the tokenizer's tokens. Fails, leaving none, on invalid UTF-8 or too long a text. */
bool kiri_tokenize(struct kiri_tokenizer *tokenizer, const char *text, size_t size,
                   enum kiri_mode mode, struct kiri_error *error);

size_t kiri_token_count(const struct kiri_tokenizer *tokenizer);

/* NULL past the last token. Valid, with its strings, until the next kiri_tokenize. */
const struct kiri_token *kiri_token_at(const struct kiri_tokenizer *tokenizer, size_t index);

/*
 * How much of a text of any length to tokenize next: all of it if it is within KIRI_TEXT_LIMIT,
 * else up to the last sentence end within the limit; failing that the last comma or space, or
 * character.
 */
size_t kiri_piece_size(const char *text, size_t size);

#ifdef __cplusplus
}
#endif

#endif
