/*
 * An intern table gives each distinct key a dense id: 0, 1, 2 and so on. Values belong in a vector
 * beside it, indexed by id. A zeroed table is empty. Keys are compared as bytes, so a struct used
 * as a key must have no padding.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/base/vector.h"

struct intern_statistics {
    uint64_t lookups, insertions;
    uint64_t allocations;
    uint64_t duplicate_compares, new_compares; /* slots examined, by the lookup's outcome */
    uint64_t resizes, resize_old_entries, resize_new_entries;
};

struct intern_table {
    struct intern_slot *slots;
    size_t slot_count;
    uint32_t count;
    size_t first_size;
    VECTOR(struct intern_key) keys; /* empty while all are as large as the first */
    VECTOR(uint8_t) bytes;
    struct intern_statistics statistics;
};

void intern_deinit(struct intern_table *table);

/* Forgets the keys and keeps the statistics. */
void intern_clear(struct intern_table *table);

/* The key's id. `added`, unless NULL, says whether the key is new. */
uint32_t intern(struct intern_table *table, const void *key, size_t size, bool *added);
uint32_t intern_string(struct intern_table *table, const char *text, bool *added);

bool intern_find(const struct intern_table *table, const void *key, size_t size, uint32_t *id);

/* The stored key: 8-byte aligned, followed by a NUL, and valid until the next insertion. */
const void *intern_key(const struct intern_table *table, uint32_t id, size_t *size);

static inline uint32_t intern_count(const struct intern_table *table)
{
    return table->count;
}

void intern_statistics_add(struct intern_statistics *sum, const struct intern_statistics *more);
