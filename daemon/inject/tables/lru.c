#include "daemon/inject/tables/lru.h"

enum {
    MAX_CHAIN = 32 /* the target chooses the keys */
};

void lru_deinit(struct lru *lru)
{
    vector_deinit(&lru->nodes);
    free(lru->buckets);
}

/* What leads to the key's node, or else the end of its chain; NULL if that is too long. */
static uint32_t *link_to(struct lru *lru, uint64_t key)
{
    uint32_t *link = &lru->buckets[(key >> 32) & (2 * lru->size - 1)];

    for (int length = 1; *link && lru->nodes.items[*link].key != key; length++) {
        if (length == MAX_CHAIN)
            return NULL;
        link = &lru->nodes.items[*link].next;
    }
    return link;
}

static void leave_ring(struct lru_node *nodes, uint32_t id)
{
    nodes[nodes[id].older].newer = nodes[id].newer;
    nodes[nodes[id].newer].older = nodes[id].older;
}

static uint32_t take_node(struct lru *lru)
{
    if (lru->nodes.count <= lru->size) {
        vector_push(&lru->nodes, (struct lru_node){0});
        return lru->nodes.count - 1;
    }

    struct lru_node *nodes = lru->nodes.items;
    uint32_t oldest = nodes[0].newer;
    leave_ring(nodes, oldest);
    *link_to(lru, nodes[oldest].key) = nodes[oldest].next;
    return oldest;
}

bool lru_use(struct lru *lru, uint64_t key)
{
    if (!lru->buckets) {
        lru->buckets = allocate(2 * (size_t)lru->size, sizeof(*lru->buckets));
        vector_resize(&lru->nodes, 1);
    }

    const uint32_t *link = link_to(lru, key);
    if (!link)
        return false;

    bool was_there = *link;
    uint32_t id = *link ?: take_node(lru);
    struct lru_node *nodes = lru->nodes.items;
    if (was_there) {
        leave_ring(nodes, id);
    } else {
        *link_to(lru, key) = id;
        nodes[id] = (struct lru_node){.key = key};
    }
    nodes[id].older = nodes[0].older;
    nodes[id].newer = 0;
    nodes[nodes[0].older].newer = id;
    nodes[0].older = id;
    return was_there;
}
