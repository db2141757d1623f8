/*
 * threads_tool DICTIONARY TEXT: a user of the public interface alone. Prints the normalised forms
 * of the text, after checking that threads which share the dictionary all get them.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef INSTALLED
#include <kiri.h>
#else
#include "tokenizer/kiri.h"
#endif

#define CHECK(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), exit(1)))

enum {
    THREADS = 4,
    ROUNDS = 2000
};

struct work {
    const struct kiri_dictionary *dictionary;
    const char *text;
    char forms[1024];
};

static void *tokenize_often(void *argument)
{
    struct work *work = argument;
    struct kiri_tokenizer *tokenizer = kiri_tokenizer_new(work->dictionary);
    const struct kiri_token *token;

    for (int round = 0; round < ROUNDS; round++) {
        char forms[sizeof(work->forms)] = "";

        CHECK(kiri_tokenize(tokenizer, work->text, strlen(work->text), KIRI_MODE_A, NULL));
        for (size_t i = 0; (token = kiri_token_at(tokenizer, i)); i++)
            snprintf(forms + strlen(forms), sizeof(forms) - strlen(forms), "%.*s/",
                     (int)token->normalized_form.size, token->normalized_form.bytes);
        CHECK(!round || strcmp(forms, work->forms) == 0);
        memcpy(work->forms, forms, sizeof(forms));
    }
    kiri_tokenizer_free(tokenizer);
    return NULL;
}

static void check_refusals(const struct kiri_dictionary *dictionary)
{
    static const char too_long[KIRI_TEXT_LIMIT + 1];
    struct kiri_tokenizer *tokenizer = kiri_tokenizer_new(dictionary);
    struct kiri_error error;

    CHECK(kiri_tokenize(tokenizer, "a", 1, KIRI_MODE_C, &error) &&
          kiri_token_count(tokenizer) == 1);
    CHECK(!kiri_tokenize(tokenizer, too_long, sizeof(too_long), KIRI_MODE_C, &error));
    CHECK(strstr(error.message, "kiri_piece_size") && !kiri_token_at(tokenizer, 0));
    CHECK(!kiri_tokenize(tokenizer, "a", 1, (enum kiri_mode)3, NULL));
    CHECK(kiri_tokenize(tokenizer, NULL, 0, KIRI_MODE_A, NULL) && !kiri_token_count(tokenizer));
    CHECK(!kiri_dictionary_open("", NULL));
    kiri_tokenizer_free(tokenizer);
}

int main(int count, char **arguments)
{
    CHECK(count == 3);

    struct kiri_dictionary *dictionary = kiri_dictionary_open(arguments[1], NULL);
    struct work work[THREADS];
    pthread_t threads[THREADS];

    CHECK(dictionary);
    check_refusals(dictionary);
    for (int i = 0; i < THREADS; i++) {
        work[i] = (struct work){.dictionary = dictionary, .text = arguments[2]};
        CHECK(pthread_create(&threads[i], NULL, tokenize_often, &work[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        CHECK(pthread_join(threads[i], NULL) == 0);
        CHECK(strcmp(work[i].forms, work[0].forms) == 0);
    }
    puts(work[0].forms);
    kiri_dictionary_close(dictionary);
    return 0;
}
