/* Writes text and JSON into HTML or XML, such that no content is ever read as markup. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* For an element's content or a quoted attribute. */
void markup_text(FILE *out, const char *text);
void markup_text_part(FILE *out, const char *text, size_t size);

/* For a script element's content. Takes over the value. */
void markup_json(FILE *out, json_t *value);
