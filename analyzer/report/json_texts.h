/* The summary's sentences and other lists of text, for the reports that hold JSON. */
#pragma once

#include <jansson.h>

static inline json_t *json_texts(const char *const *texts, size_t count)
{
    json_t *array = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_string(texts[i]));
    return array;
}
