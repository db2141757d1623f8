#include "lib/base/intern.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FIRST_SLOT_COUNT = 64
};

struct intern_slot {
    uint32_t hash;
    uint32_t id_plus_one; /* 0: empty */
};

struct intern_key {
    size_t offset, size;
};

void intern_deinit(struct intern_table *table)
{
    free(table->slots);
    free(table->keys.items);
    free(table->bytes.items);
    *table = (struct intern_table){0};
}

void intern_clear(struct intern_table *table)
{
    struct intern_statistics statistics = table->statistics;

    intern_deinit(table);
    table->statistics = statistics;
}

static void grow(struct intern_table *table)
{
    size_t count = table->slot_count ? 2 * table->slot_count : FIRST_SLOT_COUNT;
    struct intern_slot *slots = allocate(count, sizeof(*slots));

    for (size_t old = 0; old < table->slot_count; old++) {
        if (!table->slots[old].id_plus_one)
            continue;

        size_t index = table->slots[old].hash & (count - 1);
        while (slots[index].id_plus_one)
            index = (index + 1) & (count - 1);
        slots[index] = table->slots[old];
    }
    if (table->slot_count) {
        table->statistics.resizes++;
        table->statistics.resize_old_entries += table->slot_count;
        table->statistics.resize_new_entries += count;
    } else {
        table->statistics.allocations++;
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = count;
}

static size_t padded(size_t size)
{
    return (size + 8) & ~(size_t)7;
}

static struct intern_key key_of(const struct intern_table *table, uint32_t id)
{
    return table->keys.count
               ? table->keys.items[id]
               : (struct intern_key){id * padded(table->first_size), table->first_size};
}

static void store(struct intern_table *table, const void *key, size_t size)
{
    if (!table->count)
        table->first_size = size;
    if (size != table->first_size || table->keys.count) {
        for (size_t id = table->keys.count; id < table->count; id++)
            vector_push(&table->keys,
                        (struct intern_key){id * padded(table->first_size), table->first_size});
        vector_push(&table->keys, (struct intern_key){table->bytes.count, size});
    }
    vector_append(&table->bytes, key, size);
    vector_resize(&table->bytes, padded(table->bytes.count));
    table->count++;
}

/* The key's slot, or the empty one where it belongs. */
static struct intern_slot *probe(const struct intern_table *table, const void *key, size_t size,
                                 uint32_t hash, uint64_t *compares)
{
    for (size_t index = hash;; index++) {
        struct intern_slot *slot = &table->slots[index & (table->slot_count - 1)];

        if (!slot->id_plus_one)
            return slot;
        ++*compares;
        if (slot->hash != hash)
            continue;

        struct intern_key stored = key_of(table, slot->id_plus_one - 1);
        if (stored.size == size &&
            (!size || memcmp(table->bytes.items + stored.offset, key, size) == 0))
            return slot;
    }
}

uint32_t intern(struct intern_table *table, const void *key, size_t size, bool *added)
{
    if (2 * (size_t)table->count >= table->slot_count)
        grow(table);

    uint64_t compares = 0;
    uint32_t hash = XXH3_64bits(key, size);
    struct intern_slot *slot = probe(table, key, size, hash, &compares);

    table->statistics.lookups++;
    if (added)
        *added = !slot->id_plus_one;
    if (slot->id_plus_one) {
        table->statistics.duplicate_compares += compares;
        return slot->id_plus_one - 1;
    }
    table->statistics.insertions++;
    table->statistics.new_compares += compares;

    store(table, key, size);
    *slot = (struct intern_slot){hash, table->count};
    return table->count - 1;
}

uint32_t intern_string(struct intern_table *table, const char *text, bool *added)
{
    return intern(table, text, strlen(text), added);
}

bool intern_find(const struct intern_table *table, const void *key, size_t size, uint32_t *id)
{
    if (!table->slot_count)
        return false;

    uint64_t compares = 0;
    const struct intern_slot *slot = probe(table, key, size, XXH3_64bits(key, size), &compares);

    *id = slot->id_plus_one - 1;
    return slot->id_plus_one != 0;
}

const void *intern_key(const struct intern_table *table, uint32_t id, size_t *size)
{
    struct intern_key stored = key_of(table, id);

    if (size)
        *size = stored.size;
    return table->bytes.items + stored.offset;
}

void intern_statistics_add(struct intern_statistics *sum, const struct intern_statistics *more)
{
    sum->lookups += more->lookups;
    sum->insertions += more->insertions;
    sum->allocations += more->allocations;
    sum->duplicate_compares += more->duplicate_compares;
    sum->new_compares += more->new_compares;
    sum->resizes += more->resizes;
    sum->resize_old_entries += more->resize_old_entries;
    sum->resize_new_entries += more->resize_new_entries;
}
