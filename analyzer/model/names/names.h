/* How functions are written for people. */
#pragma once

#include "analyzer/model/profile.h"

#define KERNEL_OBJECT "kernel"
#define KERNEL_SUFFIX "_[k]"

/* Sets `label` and `frame_name` from the rest. */
void name_function(struct string_pool *strings, struct function *function);

/* Qualifies the labels that several of the profile's functions share; sets `unique_frame_name`. */
void make_labels_unique(struct profile *profile);

/* Functions of one name in different objects are written alike in folded stacks. */
static inline const char *folded_name(const struct function *function)
{
    return function->has_namesake ? function->unique_frame_name : function->frame_name;
}

bool function_matches(const struct function *function, const char *glob);

static inline bool is_marker(const struct function *function, const char *name)
{
    return function->kind == TRACE_MARKER && function->role == ROLE_CODE &&
           strcmp(function->name, name) == 0;
}

/* Printable text between two marks, as a literal of Erlang or JSON. */
char *quote(const char *text, char mark);

/* `text` as Erlang writes that atom: quoted only if it must be. */
char *erlang_atom(const char *text);

/* A BEAM function's name without its "/2". `arity` is -1 if it has none. */
char *split_arity(const char *name, int *arity);

/* Whether a word of folded text reads as a count: "12" or "1.5". */
bool is_folded_count(const char *word);
