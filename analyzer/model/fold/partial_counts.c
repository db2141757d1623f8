#include "analyzer/model/fold/partial_counts.h"

#include "analyzer/model/fold/patterns.h"

enum sighting {
    IN_UNCOUNTED_PROCESS = 1 << 0,
    IN_SOMETIMES_COUNTED_PROCESS = 1 << 1, /* which another recording did count */
};

static void mark_function(struct coverage *coverage, uint8_t sightings)
{
    if (!coverage->partial)
        coverage->exact_by_process = true;
    if (sightings & IN_SOMETIMES_COUNTED_PROCESS)
        coverage->exact_by_process = false;
    coverage->partial = true;
    if (coverage->counted && !*coverage->refusal)
        coverage->refusal = "ran in a process that was not counted";
}

void uncounted_mark_functions(struct draft *draft)
{
    const struct tally *tally = draft->tally;
    AUTO_FREE uint8_t *sightings = allocate(frame_count(&tally->frames), 1);

    for (uint32_t id = 0; id < intern_count(&tally->uncounted.samples); id++) {
        struct uncounted_sample sample;

        memcpy(&sample, intern_key(&tally->uncounted.samples, id, NULL), sizeof(sample));
        if (!process_is_counted(&tally->uncounted, sample.process))
            sightings[sample.frame] |= tally->processes.items[sample.process.process].has_calls
                                           ? IN_SOMETIMES_COUNTED_PROCESS
                                           : IN_UNCOUNTED_PROCESS;
    }
    for (uint32_t id = frame_count(&tally->frames); --id;) {
        struct frame frame = frame_at(&tally->frames, id);

        sightings[frame.parent] |= sightings[id];
        if (sightings[id] && !frame.inlined)
            mark_function(&draft->functions.items[frame.function].coverage, sightings[id]);
    }
}

bool uncounted_is_whole_selection(const struct draft *draft)
{
    vector_each (process, &draft->tally->processes) {
        if (process->has_calls && selects_pid(draft->selection, process->pid))
            return false;
    }
    return intern_count(&draft->tally->uncounted.counted) > 0;
}
