#include "analyzer/model/tally/uncounted.h"

void uncounted_deinit(struct uncounted *uncounted)
{
    intern_deinit(&uncounted->counted);
    intern_deinit(&uncounted->samples);
}

bool process_is_counted(const struct uncounted *uncounted, struct recorded_process process)
{
    uint32_t id;

    return intern_find(&uncounted->counted, &process, sizeof(process), &id);
}

void uncounted_note_calls(struct uncounted *uncounted, struct recorded_process process)
{
    intern(&uncounted->counted, &process, sizeof(process), NULL);
}

void uncounted_note_sample(struct uncounted *uncounted, struct recorded_process process,
                           uint32_t frame)
{
    struct uncounted_sample sample = {process, frame};

    if (!process_is_counted(uncounted, process))
        intern(&uncounted->samples, &sample, sizeof(sample), NULL);
}
