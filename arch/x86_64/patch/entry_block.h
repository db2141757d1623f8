/* The instructions of a function's first basic block that could run in a stub instead. */
#pragma once

#include "arch/x86_64/patch/references.h"

enum {
    MAX_BLOCK_INSTRUCTIONS = 32
};

struct entry_block {
    uint64_t first_transfer;
    bool is_cut_short; /* by a branch into it */
    size_t count;
    size_t usable; /* the rest come too late for a hook, but may be part of a wide site */
    struct site sites[MAX_BLOCK_INSTRUCTIONS]; /* in their order, with no relays yet */
};

void entry_block_read(struct entry_block *block, const struct references *references,
                      const struct site_request *request, bool is_last_resort);
