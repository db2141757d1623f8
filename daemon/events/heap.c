#include "daemon/events/heap.h"

#include <sys/param.h>
#include <unistd.h>

static void release(struct block *block, struct heap_watcher *watcher)
{
    if (!block)
        return;
    block->amount = 0;
    watcher->shrunk(watcher, block);
    free(block);
}

void heap_free(struct heap *heap, uint64_t address, struct heap_watcher *watcher)
{
    release(id_map_remove(&heap->blocks, address), watcher);
}

void heap_add_block(struct heap *heap, struct block *block, struct heap_watcher *watcher)
{
    heap_free(heap, block->address, watcher);
    id_map_put(&heap->blocks, block->address, block);
}

static uint64_t shrink(struct block *block, uint64_t lost, struct heap_watcher *watcher)
{
    uint64_t before = block->amount;

    if (lost >= block->size) {
        release(block, watcher);
        return before;
    }
    block->amount = MAX(1, (double)before * (double)(block->size - lost) / (double)block->size);
    block->size -= lost;
    watcher->shrunk(watcher, block);
    return before - block->amount;
}

uint64_t heap_unmap(struct heap *heap, uint64_t start, uint64_t size, struct heap_watcher *watcher)
{
    uint64_t end = start + roundup(size, getpagesize()), amount = 0;
    size_t index = count_up_to(&heap->pieces, start);

    for (index -= index && heap->pieces.items[index - 1].end > start;
         start < end && index < heap->pieces.count && heap->pieces.items[index].start < end;) {
        struct mapped_piece piece = heap->pieces.items[index];

        vector_remove(&heap->pieces, index, 1);
        if (piece.start < start)
            vector_insert(&heap->pieces, index++,
                          (struct mapped_piece){piece.start, start, piece.block});
        if (piece.end > end)
            vector_insert(&heap->pieces, index++,
                          (struct mapped_piece){end, piece.end, piece.block});
        amount += shrink(piece.block, MIN(end, piece.end) - MAX(start, piece.start), watcher);
    }
    return amount;
}

void heap_add_mapping(struct heap *heap, struct block *block, struct heap_watcher *watcher)
{
    heap_unmap(heap, block->address, block->size, watcher);
    vector_insert(&heap->pieces, count_up_to(&heap->pieces, block->address),
                  (struct mapped_piece){block->address, block->address + block->size, block});
}

void heap_end_resize(struct heap *heap, pid_t tid, bool has_failed, struct heap_watcher *watcher)
{
    struct block *block = id_map_remove(&heap->resizing, tid);

    if (block && has_failed)
        heap_add_block(heap, block, watcher);
    else
        release(block, watcher);
}

void heap_begin_resize(struct heap *heap, pid_t tid, uint64_t address, struct heap_watcher *watcher)
{
    struct block *block = id_map_remove(&heap->blocks, address);

    heap_end_resize(heap, tid, false, watcher);
    if (block) {
        block->resizer = tid;
        id_map_put(&heap->resizing, tid, block);
    }
}

void heap_settle(struct heap *heap, struct heap_watcher *watcher)
{
    id_map_each (struct block, block, &heap->resizing)
        heap_end_resize(heap, block->resizer, false, watcher);
}

size_t heap_clear(struct heap *heap, struct heap_watcher *watcher)
{
    size_t count = heap->blocks.count + heap->pieces.count;

    heap_settle(heap, watcher);
    id_map_each (struct block, block, &heap->blocks)
        release(block, watcher);
    vector_each (piece, &heap->pieces)
        shrink(piece->block, piece->end - piece->start, watcher);
    id_map_deinit(&heap->blocks);
    id_map_deinit(&heap->resizing);
    vector_deinit(&heap->pieces);
    return count;
}
