/*
 * Takes patches out of a running process. The sites go first, so that no thread enters a relay or a
 * stub any more. Those go once it is shown that no thread is in one, or can come back to one.
 */
#pragma once

#include "daemon/inject/patch/text_swap.h"

struct removal {
    struct borrower *borrower;
    struct loader_guard guard;
    uint64_t loader_arena; /* the code of the one with the guard's gate */
    uint64_t kept;         /* bytes of stubs that had to stay mapped */
};

/* The borrower's look at the memory is recent. After a failure the process runs on correctly. */
bool arenas_remove(struct removal *removal, const arena_list *arenas, struct error *error);
