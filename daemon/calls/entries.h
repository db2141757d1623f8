/* What counting writes into the trace. For any thread. */
#pragma once

#include "daemon/calls/arena.h"
#include "daemon/calls/survey.h"
#include "daemon/output/recorder.h"

/* A function that the survey allowed, and what became of it in one process. */
struct outcome {
    const struct candidate *candidate;
    const char *refusal; /* a string literal; NULL if it is counted */
};

typedef VECTOR(struct outcome) outcome_list;

/* Takes over `outcomes`. If `is_first`, also writes what the survey itself has refused. */
void post_coverage(struct recorder *recorder, struct survey *survey, outcome_list *outcomes,
                   bool is_first);

/* The arena's calls since the last time, with callers placed in `space`. False if some had none. */
bool post_calls(struct recorder *recorder, pid_t pid, struct arena *arena,
                const struct address_space *space, uint64_t now);
