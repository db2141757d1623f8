/*
 * Finds the blob that an address is in. The VM frees compiled methods and uses their memory again,
 * so a blob that is known already is checked unless it has been seen since the sample was taken.
 */
#pragma once

#include "daemon/runtimes/jvm/blob.h"
#include "daemon/runtimes/jvm/catalogue.h"

struct jvm_heap {
    struct range range;
    uint64_t segment_map;
    unsigned segment_shift;
};

struct jvm_listed_blob {
    uint64_t start, end;
    struct jvm_blob *blob;
};

/* Zeroed, it is empty. */
struct jvm_code_cache {
    VECTOR(struct jvm_heap) heaps;
    VECTOR(struct jvm_listed_blob) blobs; /* ascending and disjoint */
    VECTOR(struct jvm_blob *) retired;    /* the walk under way may use these */
    size_t weight;
    uint64_t stub_list; /* as in the library, or 0 */
};

/* False unless the VM has made its heaps. */
bool jvm_code_cache_open(struct jvm_code_cache *cache, const struct jvm_reader *reader);
void jvm_code_cache_deinit(struct jvm_code_cache *cache);

bool jvm_code_cache_holds(const struct jvm_code_cache *cache, uint64_t address);

void jvm_code_cache_begin_walk(struct jvm_code_cache *cache);

/* For a sample at `time`; or NULL. It lasts until the next walk begins. Compare its `since`. */
struct jvm_blob *jvm_code_cache_find(struct jvm_code_cache *cache, struct jvm_catalogue *catalogue,
                                     uint64_t address, uint64_t time);

/* Between walks: forgets the blobs that have not been used since `time`. */
void jvm_code_cache_trim(struct jvm_code_cache *cache, uint64_t time);
