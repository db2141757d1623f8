#include "daemon/runtimes/jvm/code_cache.h"

#include <sys/param.h>

#include "lib/base/clock.h"

enum {
    MAX_HEAPS = 8,
    MIN_SEGMENT_SHIFT = 4,
    MAX_SEGMENT_SHIFT = 12,
    FREE_SEGMENT = 0xff,
    MAP_WINDOW = 1024,
    MAX_MAP_WINDOWS = 64,
    MAX_WEIGHT = 64 << 20,
};

/* Code that ran so shortly before a sample may well have been there still. */
#define RECENTLY SECOND

static bool read_heap(const struct jvm_reader *reader, uint64_t address, struct jvm_heap *heap)
{
    const struct jvm_layout *layout = &reader->layout;
    uint64_t memory = address + layout->heap.memory;

    *heap = (struct jvm_heap){
        {memory_word(reader->memory, memory + layout->heap.low_boundary),
         memory_word(reader->memory, memory + layout->heap.high_boundary), 0},
        memory_word(reader->memory, address + layout->heap.segment_map + layout->heap.low_boundary),
        jvm_integer(reader, address + layout->heap.segment_shift, sizeof(uint32_t)),
    };
    return heap->range.start < heap->range.end && heap->range.end < INT64_MAX &&
           heap->segment_map && heap->segment_shift >= MIN_SEGMENT_SHIFT &&
           heap->segment_shift <= MAX_SEGMENT_SHIFT;
}

bool jvm_code_cache_open(struct jvm_code_cache *cache, const struct jvm_reader *reader)
{
    uint64_t list = memory_word(reader->memory, reader->layout.variable.code_heaps);
    uint64_t count = jvm_integer(reader, list + reader->layout.array.length, sizeof(uint32_t));
    uint64_t items = memory_word(reader->memory, list + reader->layout.array.data);
    struct jvm_heap heap;

    cache->heaps.count = 0;
    for (size_t i = 0; i < MIN(count, MAX_HEAPS); i++) {
        if (read_heap(reader, memory_word(reader->memory, items + i * WORD_SIZE), &heap))
            vector_push(&cache->heaps, heap);
    }
    return count && cache->heaps.count == count;
}

void jvm_code_cache_deinit(struct jvm_code_cache *cache)
{
    jvm_code_cache_trim(cache, UINT64_MAX);
    jvm_code_cache_begin_walk(cache);
    vector_deinit(&cache->heaps);
    vector_deinit(&cache->blobs);
    vector_deinit(&cache->retired);
}

static const struct jvm_heap *heap_of(const struct jvm_code_cache *cache, uint64_t address)
{
    vector_each (heap, &cache->heaps) {
        if (range_holds(heap->range, address))
            return heap;
    }
    return NULL;
}

bool jvm_code_cache_holds(const struct jvm_code_cache *cache, uint64_t address)
{
    return heap_of(cache, address);
}

static void destroy_blob(struct jvm_code_cache *cache, struct jvm_blob *blob)
{
    cache->weight -= jvm_blob_weight(blob);
    jvm_blob_destroy(blob);
}

void jvm_code_cache_begin_walk(struct jvm_code_cache *cache)
{
    vector_each (blob, &cache->retired)
        destroy_blob(cache, *blob);
    cache->retired.count = 0;
    if (cache->weight > MAX_WEIGHT)
        jvm_code_cache_trim(cache, UINT64_MAX);
}

/* A heap's map has a byte for each segment: how many to go back, or 0 where a block starts. */
static uint64_t find_block(const struct jvm_reader *reader, const struct jvm_heap *heap,
                           uint64_t address)
{
    uint64_t segment = (address - heap->range.start) >> heap->segment_shift;
    uint8_t map[MAP_WINDOW];

    for (int windows = 0; windows < MAX_MAP_WINDOWS; windows++) {
        uint64_t first = segment - MIN(segment, MAP_WINDOW - 1);

        if (!memory_read_exactly(reader->memory, heap->segment_map + first, map,
                                 segment - first + 1))
            return 0;
        while (segment >= first) {
            uint8_t back = map[segment - first];

            if (!back)
                return heap->range.start + (segment << heap->segment_shift);
            if (back == FREE_SEGMENT || back > segment)
                return 0;
            segment -= back;
        }
    }
    return 0;
}

/* In the place of those that it overlaps. */
static void insert(struct jvm_code_cache *cache, struct jvm_blob *blob, uint64_t time)
{
    size_t end = count_up_to(&cache->blobs, blob->range.end - 1), first = end;

    for (; first && cache->blobs.items[first - 1].end > blob->range.start; first--) {
        struct jvm_blob *old = cache->blobs.items[first - 1].blob;

        if (old->checked_at + RECENTLY > time)
            blob->since = blob->checked_at;
        vector_push(&cache->retired, old);
    }
    vector_remove(&cache->blobs, first, end - first);
    vector_insert(&cache->blobs, first,
                  (struct jvm_listed_blob){blob->range.start, blob->range.end, blob});
    cache->weight += jvm_blob_weight(blob);
}

static struct jvm_blob *read_blob(struct jvm_code_cache *cache, struct jvm_catalogue *catalogue,
                                  uint64_t address, uint64_t time)
{
    const struct jvm_heap *heap = cache->weight < 2L * MAX_WEIGHT ? heap_of(cache, address) : NULL;
    uint64_t block = heap ? find_block(catalogue->reader, heap, address) : 0;
    struct jvm_blob *blob =
        block ? jvm_blob_read(catalogue->reader, block, cache->stub_list) : NULL;

    if (!blob)
        return NULL;
    if (!range_holds(blob->range, address) || blob->range.end > heap->range.end) {
        jvm_blob_destroy(blob);
        return NULL;
    }
    blob->since = jvm_catalogue_poll(catalogue);
    blob->checked_at = catalogue->polled_at;
    insert(cache, blob, time);
    return blob;
}

struct jvm_blob *jvm_code_cache_find(struct jvm_code_cache *cache, struct jvm_catalogue *catalogue,
                                     uint64_t address, uint64_t time)
{
    size_t count = count_up_to(&cache->blobs, address);
    struct jvm_blob *known = count && address < cache->blobs.items[count - 1].end
                                 ? cache->blobs.items[count - 1].blob
                                 : NULL;

    if (!known)
        return read_blob(cache, catalogue, address, time);
    if (known->checked_at >= time)
        return known;
    if (jvm_blob_is_current(catalogue->reader, known)) {
        known->checked_at = catalogue->polled_at;
        return known;
    }

    /* Even if its place is empty now, other code may have come and gone meanwhile. */
    jvm_catalogue_poll(catalogue);
    return catalogue->has_ended ? known : read_blob(cache, catalogue, address, time);
}

void jvm_code_cache_trim(struct jvm_code_cache *cache, uint64_t time)
{
    size_t kept = 0;

    vector_each (listed, &cache->blobs) {
        if (listed->blob->checked_at >= time)
            cache->blobs.items[kept++] = *listed;
        else
            destroy_blob(cache, listed->blob);
    }
    cache->blobs.count = kept;
}
