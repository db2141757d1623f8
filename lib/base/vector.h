/* A growable array: `VECTOR(int) numbers = {0};`. Growing moves the items. */
#pragma once

#include <string.h>

#include "lib/base/memory.h"

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

static inline void *vector_grown(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    *capacity = needed > 2 * *capacity + 8 ? needed : 2 * *capacity + 8;
    return reallocate(items, *capacity, size);
}

#define vector_reserve(vector, needed)                                                             \
    ((vector)->items =                                                                             \
         vector_grown((vector)->items, &(vector)->capacity, needed, sizeof(*(vector)->items)))

/* The item must not refer to the vector itself. */
#define vector_push(vector, ...)                                                                   \
    (vector_reserve(vector, (vector)->count + 1),                                                  \
     (vector)->items[(vector)->count++] = (__VA_ARGS__))

#define vector_append(vector, source, added)                                                       \
    do {                                                                                           \
        size_t added_ = (added);                                                                   \
        vector_reserve(vector, (vector)->count + added_);                                          \
        if (added_)                                                                                \
            memcpy((vector)->items + (vector)->count, source, added_ * sizeof(*(vector)->items));  \
        (vector)->count += added_;                                                                 \
    } while (0)

/* New items are zeroed. */
#define vector_resize(vector, wanted)                                                              \
    do {                                                                                           \
        size_t wanted_ = (wanted);                                                                 \
        vector_reserve(vector, wanted_);                                                           \
        if (wanted_ > (vector)->count)                                                             \
            memset((vector)->items + (vector)->count, 0,                                           \
                   (wanted_ - (vector)->count) * sizeof(*(vector)->items));                        \
        (vector)->count = wanted_;                                                                 \
    } while (0)

#define vector_insert(vector, index, ...)                                                          \
    do {                                                                                           \
        size_t index_ = (index);                                                                   \
        vector_reserve(vector, (vector)->count + 1);                                               \
        memmove((vector)->items + index_ + 1, (vector)->items + index_,                            \
                ((vector)->count++ - index_) * sizeof(*(vector)->items));                          \
        (vector)->items[index_] = (__VA_ARGS__);                                                   \
    } while (0)

#define vector_remove(vector, index, removed)                                                      \
    do {                                                                                           \
        size_t index_ = (index), removed_ = (removed);                                             \
        (vector)->count -= removed_;                                                               \
        if (removed_)                                                                              \
            memmove((vector)->items + index_, (vector)->items + index_ + removed_,                 \
                    ((vector)->count - index_) * sizeof(*(vector)->items));                        \
    } while (0)

#define vector_sort(vector, compare)                                                               \
    ((vector)->count ? qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), compare)  \
                     : (void)0)

#define vector_deinit(vector) (free((vector)->items), (void)memset(vector, 0, sizeof(*(vector))))

/* `item` points at each item in turn. */
#define vector_each(item, vector)                                                                  \
    for (__typeof__(*(vector)->items) *(item) = (vector)->items;                                   \
         (item) && (item) < (vector)->items + (vector)->count; (item)++)

/* The result that a qsort comparison returns, for two numbers. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))
