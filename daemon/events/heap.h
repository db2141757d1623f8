/* The sampled blocks and mappings that one process holds. Each is a holding of the metric live. */
#pragma once

#include <sys/types.h>

#include "lib/base/id_map.h"
#include "lib/base/range.h"

struct block {
    uint64_t holding;
    uint64_t amount, size; /* of a mapping, what is left */
    size_t cost;           /* in the daemon's memory */
    pid_t resizer;         /* the thread whose realloc has it, or 0 */
    uint64_t address;
};

struct mapped_piece {
    uint64_t start, end;
    struct block *block;
};

/* Told of each block that shrinks. It is freed after an `amount` of 0. */
struct heap_watcher {
    void (*shrunk)(struct heap_watcher *watcher, const struct block *block);
};

/* Zeroed, it is empty. */
struct heap {
    struct id_map blocks;               /* by address */
    VECTOR(struct mapped_piece) pieces; /* ascending */
    struct id_map resizing;             /* by thread: a block that is freed unless realloc fails */
    uint64_t ended;
    uint64_t resident_holding, resident;
};

/* These take over the block, and release whatever was in its place. */
void heap_add_block(struct heap *heap, struct block *block, struct heap_watcher *watcher);
void heap_add_mapping(struct heap *heap, struct block *block, struct heap_watcher *watcher);

void heap_free(struct heap *heap, uint64_t address, struct heap_watcher *watcher);

/* Returns the amount that the range stood for. */
uint64_t heap_unmap(struct heap *heap, uint64_t start, uint64_t size, struct heap_watcher *watcher);

/* The block is set aside until the thread's next step, or `heap_settle`. */
void heap_begin_resize(struct heap *heap, pid_t tid, uint64_t address,
                       struct heap_watcher *watcher);
void heap_end_resize(struct heap *heap, pid_t tid, bool has_failed, struct heap_watcher *watcher);
void heap_settle(struct heap *heap, struct heap_watcher *watcher);

/* Releases all. Returns how many there were. */
size_t heap_clear(struct heap *heap, struct heap_watcher *watcher);
