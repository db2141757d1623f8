#include "daemon/instruments/tables/request.h"

#include <ctype.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/units.h"

static const struct {
    const char *word;
    struct argument_type type;
} type_words[] = {
    {"i8", {1, false}},  {"u8", {1, false}},  {"i16", {2, false}},
    {"u16", {2, false}}, {"i32", {4, false}}, {"u32", {4, false}},
    {"i64", {8, false}}, {"u64", {8, false}}, {"ptr", {8, true}},
};

static bool parse_type(const char *word, struct argument_type *type)
{
    for (size_t i = 0; i < COUNT_OF(type_words); i++) {
        if (strcasecmp(word, type_words[i].word) == 0) {
            *type = type_words[i].type;
            return true;
        }
    }
    return false;
}

static bool parse_steps(struct table_request *request, const char *text, uint64_t *count)
{
    AUTO_FREE char *words = copy_string(text);
    struct argument_type type;

    if (isdigit((unsigned char)*text))
        return parse_count(text, UINT64_MAX, count) && *count > 0;
    for (char *rest = words; rest; ++*count) {
        if (!parse_type(strsep(&rest, ","), &type))
            return false;
        if (*count < MAX_TABLE_STEPS)
            request->types[*count] = type;
    }
    return true;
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
                    "place of N each argument's type (i8, i16, i32, i64 or ptr): cost/i32,ptr",
                    text, MAX_TABLE_STEPS);
    if (count > MAX_TABLE_STEPS)
        return fail(error,
                    "--table %s: argument %d is passed on the stack; only the first %d can be read",
                    text, MAX_TABLE_STEPS + 1, MAX_TABLE_STEPS);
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
