#include "bench/corpus.h"

#include "lib/base/cursor.h"
#include "tokenizer/dictionary/cache.h"
#include "tokenizer/dictionary/mapped_file.h"

#define REMEDY "kiri-gen-corpus (scripts/gen-corpus in the source tree)"

/* A text for each line that is not empty. */
static bool split_lines(struct corpus *corpus, struct cursor rest, const char *path,
                        struct error *error)
{
    json_decref(corpus->document);
    corpus->document = json_array();
    for (size_t number = 1; rest.left; number++) {
        const char *line = (const char *)rest.next, *end = memchr(line, '\n', rest.left);
        size_t size = end ? (size_t)(end - line) : rest.left;

        cursor_take(&rest, size + (end != NULL));
        size -= size && line[size - 1] == '\r';
        if (size && json_array_append_new(corpus->document, json_stringn(line, size)) != 0)
            return fail(error, "cannot read %s: line %zu: invalid UTF-8", path, number);
    }
    return true;
}

static bool parse_document(struct corpus *corpus, const char *path, struct error *error)
{
    CLEANUP(mapped_file_deinit) struct mapped_file file = {0};
    json_error_t fault;

    if (!mapped_file_init(&file, path, error))
        return fail(error, "%s; write a corpus with " REMEDY, error->message);

    const char *text = file.size ? (const char *)file.bytes : "";
    size_t mark = file.size >= 3 && memcmp(text, "\ufeff", 3) == 0 ? 3 : 0;
    corpus->document = json_loadb(text + mark, file.size - mark, JSON_ALLOW_NUL, &fault);
    if (!json_is_array(corpus->document) && strcasecmp(strrchr(path, '.') ?: "", ".json") != 0)
        return split_lines(corpus, cursor_over(text + mark, file.size - mark), path, error);
    if (!corpus->document)
        return fail(error,
                    "cannot read %s as JSON: line %d: %s; for plain text, give it another name",
                    path, fault.line, fault.text);
    return true;
}

bool corpus_init(struct corpus *corpus, const char *name, size_t limit, struct error *error)
{
    bool is_cached = strcmp(name, "short") == 0 || strcmp(name, "long") == 0;
    AUTO_FREE char *path = is_cached ? cache_path(name, "json") : copy_string(name);

    if (!parse_document(corpus, path, error))
        return false;
    for (size_t i = 0; i < json_array_size(corpus->document) && i < limit; i++) {
        const json_t *item = json_array_get(corpus->document, i);
        struct kiri_string text = {json_string_value(item), json_string_length(item)};

        if (!text.bytes)
            return fail(error, "cannot read %s: item %zu is not a string", path, i + 1);
        vector_push(&corpus->texts, text);
        for (size_t at = 0; at < text.size; at++)
            corpus->characters += (text.bytes[at] & 0xc0) != 0x80;
    }
    return corpus->texts.count ||
           fail(error, "cannot read %s: expected lines of text, or an array of one or more strings",
                path);
}

void corpus_deinit(struct corpus *corpus)
{
    vector_deinit(&corpus->texts);
    json_decref(corpus->document);
}
