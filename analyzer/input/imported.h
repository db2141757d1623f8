/* What the readers of other tools' files share. */
#pragma once

#include "analyzer/model/tally/tally.h"

struct imported_format {
    const char *subject;         /* "folded stacks have" */
    const char *lack_of_threads; /* NULL if it has them; else what to do instead */
    const char *lack_of_processes;
};

/* Fails if the selection needs something that the input lacks. */
bool imported_allows(const struct tally *tally, struct imported_format format, struct error *error);

/* Starts an input. One sample of it nominally stands for `period`. */
bool imported_begin(struct tally *tally, const char *name, struct metric metric, uint64_t period,
                    struct error *error);

/*
 * The function called `name` in the file `object`, as perf spells it. Either may be "" where it is
 * not known, and so may `file`.
 */
uint32_t imported_function(struct tally *tally, const char *name, const char *object,
                           const char *file, uint32_t line);

/* Adds a thread's weight to a frame, or to [unknown] for 0, unless the thread is not selected. */
bool imported_sample(struct tally *tally, const struct trace_thread *thread, uint32_t frame,
                     const struct weight *weight, struct error *error);

/* A warning; takes over `text`. */
void imported_note(struct tally *tally, char *text);
