/*
 * All that one arena changes in a process. It is stored there, at the end of the stubs' mapping and
 * before any jump is written, so that any daemon can undo it: this one, or the next after a kill.
 */
#pragma once

#include "daemon/calls/injector.h"
#include "daemon/calls/resumption.h"
#include "daemon/calls/site.h"

struct patch {
    uint64_t address;
    uint8_t original[JUMP_SIZE], jump[JUMP_SIZE];
};

/* The stored form: the patches, then this. Change the magic with either. */
struct footprint_trailer {
    char magic[16];
    uint64_t code, code_size, private_size; /* the private memory follows the code */
    uint64_t shared_memory, shared_size, shared_inode;
    uint64_t inode; /* of the patched file */
    uint64_t patch_count;
};

struct footprint {
    struct footprint_trailer trailer;
    VECTOR(struct patch) patches; /* ascending */
    bool foreign_bytes;           /* someone else has patched over it, and may have kept our jump */
};

typedef VECTOR(struct footprint) footprint_list;

size_t footprint_stored_size(size_t patch_count);
bool footprint_store(struct footprint *footprint, const struct image *image, struct error *error);

void footprints_find(const struct image *image, footprint_list *found);
void footprints_deinit(footprint_list *footprints);

/* Both need every thread halted, and touch only bytes that are as expected. */
bool footprint_write_jumps(struct footprint *footprint, const struct image *image,
                           struct error *error);
bool footprint_restore(struct footprint *footprint, const struct image *image, struct error *error);

bool footprint_holds_thread(const struct footprint *footprint, const struct halt *halt);

/* Whether a restored footprint can be unmapped. */
bool footprint_is_vacant(const struct footprint *footprint, const struct halt *halt,
                         const struct resumptions *resumptions);

bool footprint_unmap(const struct footprint *footprint, struct injector *injector,
                     struct error *error);
