#include "objects/tables/table_request.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/memory.h"
#include "lib/base/units.h"

#define BYTES_WORD "bytes:"

static const struct {
    const char *word;
    struct given_type type;
} type_words[] = {
    {"i8", {VALUE_INTEGER, 1}},  {"u8", {VALUE_INTEGER, 1}},   {"i16", {VALUE_INTEGER, 2}},
    {"u16", {VALUE_INTEGER, 2}}, {"i32", {VALUE_INTEGER, 4}},  {"u32", {VALUE_INTEGER, 4}},
    {"i64", {VALUE_INTEGER, 8}}, {"u64", {VALUE_INTEGER, 8}},  {"f32", {VALUE_FLOAT, 4}},
    {"f64", {VALUE_FLOAT, 8}},   {"str", {VALUE_C_STRING, 0}}, {"ptr", {VALUE_ASKED_ADDRESS, 8}},
    {"auto", {VALUE_NONE, 0}},
};

static bool parse_type(const char *word, struct given_type *type)
{
    uint64_t size;

    word += strspn(word, " ");
    for (size_t i = 0; i < COUNT_OF(type_words); i++) {
        if (strcasecmp(word, type_words[i].word) == 0) {
            *type = type_words[i].type;
            return true;
        }
    }
    if (strncasecmp(word, BYTES_WORD, strlen(BYTES_WORD)) != 0 ||
        !parse_count(word + strlen(BYTES_WORD), UINT32_MAX, &size))
        return false;
    *type = (struct given_type){VALUE_BYTES, size};
    return size > 0;
}

static bool parse_steps(struct table_request *request, const char *text, uint64_t *count)
{
    AUTO_FREE char *copy = copy_string(text);
    char *result = copy, *words = strsep(&result, "=");
    struct given_type type;

    if (result && !parse_type(result, &request->result))
        return false;
    if (isdigit((unsigned char)*words))
        return parse_count(words, UINT64_MAX, count) && *count > 0;
    for (; words; ++*count) {
        if (!parse_type(strsep(&words, ","), &type))
            return false;
        if (*count < MAX_TABLE_STEPS)
            request->types[*count] = type;
    }
    return true;
}

static bool is_too_long(const struct table_request *request)
{
    for (int i = 0; i < MAX_TABLE_STEPS; i++) {
        if (request->types[i].size > MAX_VALUE_SIZE)
            return true;
    }
    return request->result.size > MAX_VALUE_SIZE;
}

/* The first colon that is not half of a "::", nor inside a C++ name's brackets. */
static const char *end_of_place(const char *text, const char *end)
{
    for (const char *at = text; at < end && !strchr("<[(", *at); at++) {
        if (at[0] == ':')
            return at[1] == ':' ? NULL : at;
    }
    return NULL;
}

bool table_request_parse(struct table_request *request, const char *text, struct error *error)
{
    const char *slash = strrchr(text, '/');
    const char *colon = slash ? end_of_place(text, slash) : NULL;
    const char *function = colon ? colon + 1 : text;
    uint64_t count = 0;

    *request = (struct table_request){.text = text};
    if (!slash || slash == function || colon == text || !parse_steps(request, slash + 1, &count))
        return fail(error,
                    "--table %s: expected FUNCTION/N with N from 1 to %d, such as cost/2, or in "
                    "place of N each argument's type (i8 to i64, f32, f64, str, bytes:N, ptr or "
                    "auto), and perhaps the result's: cost/i32,str=f64",
                    text, MAX_TABLE_STEPS);
    if (count > MAX_TABLE_STEPS)
        return fail(error, "--table %s: a key has at most %d arguments", text, MAX_TABLE_STEPS);
    if (is_too_long(request))
        return fail(error, "--table %s: a value has at most %d bytes", text, MAX_VALUE_SIZE);
    request->step_count = count;
    request->function = format_string("%.*s", (int)(slash - function), function);
    if (colon)
        request->place = format_string("%.*s", (int)(colon - text), text);
    return true;
}

void table_request_deinit(struct table_request *request)
{
    free(request->place);
    free(request->function);
}

bool table_request_has_path(const struct table_request *request)
{
    return request->place && strchr(request->place, '/');
}

bool table_request_concerns(const char *text, const struct object_file *file)
{
    CLEANUP(table_request_deinit) struct table_request request;
    struct stat wanted, status;
    struct error ignored;

    table_request_parse(&request, text, &ignored);
    return !table_request_has_path(&request) || strcmp(request.place, file->path) == 0 ||
           (stat(request.place, &wanted) == 0 && fstat(file->fd, &status) == 0 &&
            wanted.st_dev == status.st_dev && wanted.st_ino == status.st_ino);
}
