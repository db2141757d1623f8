#include "lib/base/range.h"

size_t count_items_up_to(const void *items, size_t count, size_t size, uint64_t address)
{
    size_t low = 0, high = count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (*(const uint64_t *)((const char *)items + middle * size) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Of equal ranges the first owner comes last, and so is found: the linker kept that copy. */
static int compare_ranges(const void *left, const void *right)
{
    const struct range *first = left, *second = right;

    return COMPARE(first->start, second->start)
               ?: COMPARE(first->end, second->end) ?: COMPARE(second->owner, first->owner);
}

void range_list_sort(range_list *ranges)
{
    vector_sort(ranges, compare_ranges);
}

const struct range *range_list_find(const range_list *ranges, uint64_t address)
{
    size_t count = count_up_to(ranges, address);

    return count && address < ranges->items[count - 1].end ? &ranges->items[count - 1] : NULL;
}
