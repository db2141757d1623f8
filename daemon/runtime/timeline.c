#include "daemon/runtime/timeline.h"

#include <search.h>

enum {
    MAX_REPLACED = 1 << 14 /* each may be searched for each frame */
};

struct replaced_placement {
    struct placement *placement;
    uint64_t earliest, latest; /* when it went */
};

static int compare_placements(const void *left_placement, const void *right_placement)
{
    const struct placement *left = left_placement, *right = right_placement;

    return (left->start >= right->end) - (left->end <= right->start);
}

static void destroy_placement(void *placement)
{
    code_release(((struct placement *)placement)->code);
    free(placement);
}

static void drop_replaced(struct timeline *timeline, size_t count)
{
    for (size_t i = 0; i < count; i++)
        destroy_placement(timeline->replaced.items[i].placement);
    vector_remove(&timeline->replaced, 0, count);
}

void timeline_deinit(struct timeline *timeline)
{
    drop_replaced(timeline, timeline->replaced.count);
    vector_deinit(&timeline->replaced);
    tdestroy(timeline->tree, destroy_placement);
    *timeline = (struct timeline){0};
}

void timeline_add(struct timeline *timeline, struct placement placement)
{
    struct placement **overlap, *added = allocate(1, sizeof(*added));

    *added = placement;
    while ((overlap = tsearch(added, &timeline->tree, compare_placements)) && *overlap != added) {
        struct replaced_placement gone = {*overlap, placement.earliest, placement.latest};

        tdelete(gone.placement, &timeline->tree, compare_placements);
        timeline->count--;
        if (timeline->replaced.count == MAX_REPLACED)
            drop_replaced(timeline, MAX_REPLACED / 2);
        vector_push(&timeline->replaced, gone);
    }
    timeline->count++;
}

const struct placement *timeline_find(const struct timeline *timeline, uint64_t address,
                                      uint64_t time)
{
    const struct placement point = {.start = address, .end = address + 1};
    struct placement **newest = tfind(&point, &timeline->tree, compare_placements);

    if (newest && time >= (*newest)->latest)
        return *newest;
    vector_each (gone, &timeline->replaced) {
        if (time < gone->latest && compare_placements(&point, gone->placement) == 0)
            return time < gone->earliest ? gone->placement : NULL;
    }
    return newest ? *newest : NULL;
}

void timeline_advance(struct timeline *timeline, uint64_t time)
{
    size_t count = 0;

    while (count < timeline->replaced.count && timeline->replaced.items[count].latest <= time)
        count++;
    drop_replaced(timeline, count);
}
