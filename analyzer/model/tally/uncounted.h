/*
 * The processes of a --calls recording that were sampled but not counted. Their time must not be
 * divided by other processes' calls, and their functions must not seem to have had none.
 *
 * A process is counted if the recording has any record of its calls, which may come after its
 * samples.
 */
#pragma once

#include "lib/base/intern.h"

struct recorded_process {
    uint64_t recording;
    uint64_t process; /* the tally's id */
};

struct uncounted_sample {
    struct recorded_process process;
    uint64_t frame;
};

struct uncounted {
    struct intern_table counted; /* of `struct recorded_process` */
    struct intern_table samples; /* of `struct uncounted_sample`: where the others were seen */
};

void uncounted_deinit(struct uncounted *uncounted);

void uncounted_note_calls(struct uncounted *uncounted, struct recorded_process process);
void uncounted_note_sample(struct uncounted *uncounted, struct recorded_process process,
                           uint32_t frame);

bool process_is_counted(const struct uncounted *uncounted, struct recorded_process process);
