/* A cache of bounded size that drops the key least recently used. Zeroed but for `size`, it is
 * empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vector.h"

/* Links are indexes. Node 0 closes the ring of uses, and ends a bucket's chain. */
struct lru_node {
    uint64_t key;
    uint32_t older, newer, next;
};

struct lru {
    uint32_t size; /* a power of two */
    VECTOR(struct lru_node) nodes;
    uint32_t *buckets;
};

void lru_deinit(struct lru *lru);

/* Returns whether it was there. The key's upper bits must be random. */
bool lru_use(struct lru *lru, uint64_t key);
