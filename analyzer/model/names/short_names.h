/* Names for people: without template arguments and parameters, unless those tell functions apart.
 */
#pragma once

#include "analyzer/model/profile.h"

enum {
    NAME_DETAILS =
        8 /* ways to shorten a name, from 0 for the shortest; the next is the full name */
};

/* The caller frees it. */
char *name_in_detail(const char *name, unsigned detail);

static inline char *shortest_name(const char *name)
{
    return name_in_detail(name, 0);
}

static inline bool may_be_shortened(const struct function *function)
{
    return function->kind == TRACE_NATIVE && function->role == ROLE_CODE &&
           strpbrk(function->name, "<([");
}

/* Sets `short_name` of the profile's functions, and writes their labels with it. */
void shorten_names(struct profile *profile);
