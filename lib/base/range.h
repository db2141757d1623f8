/* Address ranges, and the search that every sorted table of addresses shares. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vector.h"

struct range {
    uint64_t start, end;
    uint32_t owner; /* an index, whose meaning is the list's */
};

typedef VECTOR(struct range) range_list;

static inline bool range_holds(struct range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

/* How many items start at or before `address`. Each begins with a uint64_t, which sorts them. */
#define count_up_to(vector, address)                                                               \
    count_items_up_to((vector)->items, (vector)->count, sizeof(*(vector)->items), address)

size_t count_items_up_to(const void *items, size_t count, size_t size, uint64_t address);

/* The order that `count_up_to` searches in. */
static inline int compare_by_start(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void range_list_sort(range_list *ranges);

/* In a sorted list, the range that starts nearest before `address`, if it holds it; or NULL. */
const struct range *range_list_find(const range_list *ranges, uint64_t address);
