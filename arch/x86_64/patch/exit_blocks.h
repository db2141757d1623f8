/* The ends of a function's basic blocks from which the way to a return is straight. */
#pragma once

#include "arch/x86_64/patch/references.h"

struct exit_block {
    uint64_t start, end; /* of its sites */
    uint64_t next;       /* where it goes on; 0 if it returns */
    unsigned distance;   /* instructions from its end to the return */
    site_list sites;     /* in their order, each with its tail */
    bool is_seen;        /* for the caller */
};

/* The nearest to a return first. */
typedef VECTOR(struct exit_block) exit_block_list;

void exit_blocks_read(exit_block_list *blocks, const struct references *references,
                      const struct site_request *request);
void exit_blocks_deinit(exit_block_list *blocks);
