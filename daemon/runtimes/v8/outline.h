/*
 * Where a script's lines and classes are. V8 keeps neither: it counts lines only when asked, and a
 * method does not know its class.
 */
#pragma once

#include "lib/base/range.h"

struct v8_outline {
    VECTOR(uint32_t) line_starts;
    range_list members; /* the text directly within a class's braces, owned by its name */
    VECTOR(char *) class_names;
};

/* Finds no classes in a text whose brackets it cannot match. */
void v8_outline_init(struct v8_outline *outline, const uint16_t *text, size_t length);
void v8_outline_deinit(struct v8_outline *outline);

/* From 1. 0 for an outline of nothing. */
uint32_t v8_outline_line(const struct v8_outline *outline, uint32_t position);

/* The class of the member whose parameters start at `position`, or NULL. */
const char *v8_outline_class(const struct v8_outline *outline, uint32_t position);
