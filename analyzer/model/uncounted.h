/*
 * The processes of a --calls recording that were sampled but not counted. Their time must not be
 * divided by other processes' calls, and their functions must not seem to have had none.
 *
 * A process is counted if the recording has any record of its calls, which may come after its
 * samples.
 */
#pragma once

#include "lib/base/intern.h"

struct draft;

struct recorded_process {
    uint64_t recording;
    uint64_t process; /* the tally's id */
};

struct uncounted {
    struct intern_table counted; /* of `struct recorded_process` */
    struct intern_table samples; /* where the others were seen */
};

void uncounted_deinit(struct uncounted *uncounted);

void uncounted_note_calls(struct uncounted *uncounted, struct recorded_process process);
void uncounted_note_sample(struct uncounted *uncounted, struct recorded_process process,
                           uint32_t frame);

/* Makes the coverage partial of each function that was on a stack of an uncounted process. */
void uncounted_mark_functions(struct draft *draft);

/* Whether some processes were counted, but none that is selected. */
bool uncounted_is_whole_selection(const struct draft *draft);
