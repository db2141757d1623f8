/* A survey decides, from an object's file alone, which of its functions to count and how. */
#pragma once

#include "daemon/calls/candidate.h"
#include "daemon/instruments/instrument.h"
#include "daemon/process/object.h"

struct selection {
    const word_list *globs; /* empty: all of the main executable */
    bool *glob_matched;     /* for each, set when it matches */
    bool gates[GATE_COUNT]; /* those that are wanted */
};

struct survey {
    atomic_uint references;
    struct object *object;
    const char *unsafe_runtime; /* why nothing of it may be patched, or NULL */
    candidate_list candidates;
    VECTOR(struct trace_function) only_inlined; /* asked for, but with no body; owns the strings */
};

/* Retains the object. */
struct survey *survey_create(struct object *object, bool is_main,
                             const struct selection *selection);
void survey_release(struct survey *survey);
