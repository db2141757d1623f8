#include "analyzer/model/fold/collections.h"

#include "analyzer/model/names/names.h"

static struct weight take_collections(struct draft *draft)
{
    const struct frame_tree *frames = &draft->tally->frames;
    AUTO_FREE bool *is_within = allocate(frame_count(frames), sizeof(*is_within));
    struct weight all = {0};

    for (uint32_t id = 1; id < frame_count(frames); id++) {
        struct frame frame = frame_at(frames, id);

        is_within[id] = frame.parent ? is_within[frame.parent]
                                     : is_marker(&draft->functions.items[frame.function],
                                                 TRACE_GARBAGE_COLLECTION);
    }
    vector_each (stack, &draft->stacks) {
        if (is_within[stack->node]) {
            weight_add(&all, &stack->weight);
            stack->weight = (struct weight){0};
        }
    }
    return all;
}

static struct weight part_of(const struct weight *all, double share)
{
    return (struct weight){(double)all->amount * share, (double)all->waiting * share,
                           (double)all->samples * share, .variance = all->variance * share};
}

void share_collections(struct draft *draft)
{
    const uint64_t *bytes = draft->tally->managed_bytes.items;
    size_t count = draft->tally->managed_bytes.count;
    double whole = 0, so_far = 0;

    for (size_t i = 0; i < count; i++)
        whole += (double)bytes[i];

    struct weight all = whole > 0 ? take_collections(draft) : (struct weight){0}, given = {0};
    if (weight_is_empty(&all))
        return;
    for (size_t i = 0; i < count; i++) {
        struct weight due = part_of(&all, (so_far += (double)bytes[i]) / whole);

        weight_add(&draft->stacks.items[i].weight,
                   &(struct weight){due.amount - given.amount, due.waiting - given.waiting,
                                    due.samples - given.samples,
                                    .variance = due.variance - given.variance});
        given = due;
    }
    profile_warn(draft->profile,
                 "The collector's %s of the time is shared out by what each function allocated.",
                 format_share(all.amount, draft->profile->summary.recorded.amount).text);
}
