#include "analyzer/model/tally/levels.h"

#include <math.h>

void levels_deinit(struct levels *levels)
{
    intern_deinit(&levels->recording_ids);
    intern_deinit(&levels->holding_ids);
    vector_deinit(&levels->restarts);
    vector_deinit(&levels->holdings);
}

uint32_t levels_restart(struct levels *levels, uint64_t recording_id)
{
    uint32_t recording = intern(&levels->recording_ids, &recording_id, sizeof(recording_id), NULL);

    vector_resize(&levels->restarts, intern_count(&levels->recording_ids));
    levels->restarts.items[recording]++;
    return recording;
}

void levels_add(struct levels *levels, struct holder holder, const struct weight *weight,
                bool released)
{
    uint32_t id = intern(&levels->holding_ids, &holder, sizeof(holder), NULL);
    uint64_t restarts = levels->restarts.items[holder.recording];

    vector_resize(&levels->holdings, intern_count(&levels->holding_ids));

    struct holding *holding = &levels->holdings.items[id];
    if (holding->restarts != restarts)
        *holding = (struct holding){.holder = holder, .restarts = restarts};
    weight_add(released ? &holding->released : &holding->taken, weight);
}

struct weight holding_weight(const struct levels *levels, const struct holding *holding)
{
    const struct weight *taken = &holding->taken, *released = &holding->released;

    if (holding->restarts != levels->restarts.items[holding->holder.recording] ||
        taken->amount <= released->amount || taken->samples <= released->samples)
        return (struct weight){0};
    return (struct weight){.amount = taken->amount - released->amount,
                           .samples = taken->samples - released->samples,
                           .variance = fmax(0, taken->variance - released->variance),
                           .count = taken->count - released->count};
}
