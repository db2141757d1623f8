#include "daemon/runtimes/jit_map.h"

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

static void drop_replaced(struct jit_map *jit_map, size_t count)
{
    for (size_t i = 0; i < count; i++)
        destroy_placement(jit_map->replaced.items[i].placement);
    vector_remove(&jit_map->replaced, 0, count);
}

void jit_map_deinit(struct jit_map *jit_map)
{
    drop_replaced(jit_map, jit_map->replaced.count);
    vector_deinit(&jit_map->replaced);
    tdestroy(jit_map->tree, destroy_placement);
    *jit_map = (struct jit_map){0};
}

void jit_map_add(struct jit_map *jit_map, struct placement placement)
{
    struct placement **overlap, *added = allocate(1, sizeof(*added));

    *added = placement;
    while ((overlap = tsearch(added, &jit_map->tree, compare_placements)) && *overlap != added) {
        struct replaced_placement gone = {*overlap, placement.earliest, placement.latest};

        tdelete(gone.placement, &jit_map->tree, compare_placements);
        jit_map->count--;
        if (jit_map->replaced.count == MAX_REPLACED)
            drop_replaced(jit_map, MAX_REPLACED / 2);
        vector_push(&jit_map->replaced, gone);
    }
    jit_map->count++;
}

const struct placement *jit_map_find(const struct jit_map *jit_map, uint64_t address, uint64_t time)
{
    const struct placement point = {.start = address, .end = address + 1};
    struct placement **newest = tfind(&point, &jit_map->tree, compare_placements);

    if (newest && time >= (*newest)->latest)
        return *newest;
    vector_each (gone, &jit_map->replaced) {
        if (time < gone->latest && compare_placements(&point, gone->placement) == 0)
            return time < gone->earliest ? gone->placement : NULL;
    }
    return newest ? *newest : NULL;
}

void jit_map_advance(struct jit_map *jit_map, uint64_t time)
{
    size_t count = 0;

    while (count < jit_map->replaced.count && jit_map->replaced.items[count].latest <= time)
        count++;
    drop_replaced(jit_map, count);
}
