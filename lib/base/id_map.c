#include "lib/base/id_map.h"

#include "lib/base/memory.h"

void id_map_deinit(struct id_map *map)
{
    free(map->slots);
    *map = (struct id_map){0};
}

/* The slot that has or had this id, or the unused one where it belongs. */
static struct id_map_slot *probe(const struct id_map *map, uint64_t id)
{
    for (size_t index = (id * UINT64_C(0x9e3779b97f4a7c15)) >> 32;; index++) {
        struct id_map_slot *slot = &map->slots[index & (map->slot_count - 1)];

        if (!slot->used || slot->id == id)
            return slot;
    }
}

static void rebuild(struct id_map *map)
{
    struct id_map rebuilt = {.slot_count = 16, .used = map->count, .count = map->count};

    while (rebuilt.slot_count < 4 * map->count)
        rebuilt.slot_count *= 2;
    rebuilt.slots = allocate(rebuilt.slot_count, sizeof(*rebuilt.slots));
    for (size_t i = 0; i < map->slot_count; i++) {
        if (map->slots[i].value)
            *probe(&rebuilt, map->slots[i].id) = map->slots[i];
    }
    free(map->slots);
    *map = rebuilt;
}

void *id_map_get(const struct id_map *map, uint64_t id)
{
    return map->slot_count ? probe(map, id)->value : NULL;
}

void id_map_put(struct id_map *map, uint64_t id, void *value)
{
    if (2 * map->used >= map->slot_count)
        rebuild(map);

    struct id_map_slot *slot = probe(map, id);
    map->used += !slot->used;
    map->count += !slot->value;
    *slot = (struct id_map_slot){id, value, true};
}

void *id_map_remove(struct id_map *map, uint64_t id)
{
    void *value = id_map_get(map, id);

    if (value) {
        probe(map, id)->value = NULL;
        map->count--;
    }
    return value;
}

void *id_map_next(const struct id_map *map, size_t *position)
{
    while (*position < map->slot_count) {
        void *value = map->slots[(*position)++].value;

        if (value)
            return value;
    }
    return NULL;
}
