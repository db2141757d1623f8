/* Fits a function's name into a width, giving up its own name last. */
#pragma once

#include <stddef.h>

/*
 * A copy of at most `width` columns; width 0 is no limit. What goes first is the inside of
 * brackets, then the scopes, then a qualifier. Leading spaces stay.
 */
char *name_fitted(const char *name, size_t width);

/* The least width that leaves the function's own name whole. */
size_t name_least_width(const char *name);
