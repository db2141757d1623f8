/* A hash map from numbers to pointers, for things that come and go. A zeroed map is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct id_map_slot {
    uint64_t id;
    void *value; /* NULL: vacant */
    bool used;   /* now or earlier, so a search goes on past it */
};

struct id_map {
    struct id_map_slot *slots;
    size_t slot_count, used, count;
};

void id_map_deinit(struct id_map *map);

/* NULL if absent. */
void *id_map_get(const struct id_map *map, uint64_t id);

/* Replaces any earlier value. `value` is not NULL. */
void id_map_put(struct id_map *map, uint64_t id, void *value);

/* Returns the value, or NULL if absent. */
void *id_map_remove(struct id_map *map, uint64_t id);

/* The first value from slot `*position` on, which it moves past; NULL at the end. */
void *id_map_next(const struct id_map *map, size_t *position);

/* The body may remove entries, but not put any. `type` is that which the values point at. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define id_map_each(type, item, map)                                                               \
    for (size_t position_ = 0, once_ = 1; once_; once_ = 0)                                        \
        for (type * item; (item = id_map_next(map, &position_));)
/* NOLINTEND(bugprone-macro-parentheses) */
