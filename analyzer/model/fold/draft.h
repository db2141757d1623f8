/*
 * A profile in the making. It starts as a copy of the parts of a tally that folding changes, so the
 * tally can go on growing. Ids of functions, threads and strings are the tally's until layout.h.
 */
#pragma once

#include "analyzer/model/tally/tally.h"

struct draft {
    const struct tally *tally;
    const struct selection *selection;
    struct profile *profile; /* receives the summary, and in the end all the rest */

    function_list functions; /* the tally's, then stand-ins */
    thread_list threads;
    VECTOR(struct stack) stacks; /* at the tally's frames, until they are placed at the draft's */
    struct intern_table stand_ins;

    struct frame_tree frames;
    VECTOR(struct calls) calls;
    VECTOR(uint32_t) rooted;    /* frames to keep though no stack has them */
    VECTOR(uint32_t) frameless; /* likewise functions */
};

/* The tally must have begun an input. */
void draft_init(struct draft *draft, const struct tally *tally, struct profile *profile);
void draft_deinit(struct draft *draft);

/* The function that stands for a module or a group. `name` is printable already. */
uint32_t draft_stand_in(struct draft *draft, enum function_role role, const char *name);

static inline struct pass_divider draft_divider(const struct draft *draft)
{
    return (struct pass_divider){draft->selection->passes,
                                 .carries = !in_nanoseconds(draft->profile)};
}
