#include "daemon/process/address_space.h"

void address_space_deinit(struct address_space *space)
{
    vector_each (mapping, &space->mappings)
        code_release(&mapping->object->code);
    vector_deinit(&space->mappings);
}

static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
    size_t low = 0, high = space->mappings.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (space->mappings.items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void insert_at(struct address_space *space, size_t index, struct mapping mapping)
{
    code_retain(&mapping.object->code);
    vector_push(&space->mappings, mapping);

    struct mapping *slot = &space->mappings.items[index];
    memmove(slot + 1, slot, (space->mappings.count - 1 - index) * sizeof(*slot));
    *slot = mapping;
}

/* Cuts the mapping that straddles `address`, and returns the index of the first from there. */
static size_t split_at(struct address_space *space, uint64_t address)
{
    size_t index = first_ending_after(space, address);

    if (index == space->mappings.count || space->mappings.items[index].start >= address)
        return index;

    struct mapping upper = space->mappings.items[index];
    upper.start = space->mappings.items[index].end = address;
    insert_at(space, index + 1, upper);
    return index + 1;
}

void address_space_insert(struct address_space *space, struct mapping mapping)
{
    if (mapping.start >= mapping.end)
        return;

    size_t first = split_at(space, mapping.start);
    size_t after = split_at(space, mapping.end);

    insert_at(space, after, mapping);
    for (size_t i = first; i < after; i++)
        code_release(&space->mappings.items[i].object->code);
    vector_remove(&space->mappings, first, after - first);
}

const struct mapping *address_space_find_from(const struct address_space *space, uint64_t address)
{
    size_t index = first_ending_after(space, address);

    return index < space->mappings.count ? &space->mappings.items[index] : NULL;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    const struct mapping *mapping = address_space_find_from(space, address);

    return mapping && mapping->start <= address ? mapping : NULL;
}

const struct mapping *address_space_before(const struct address_space *space, uint64_t address)
{
    size_t index = first_ending_after(space, address);

    return index ? &space->mappings.items[index - 1] : NULL;
}
