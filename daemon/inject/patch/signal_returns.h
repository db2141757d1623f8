/* Where signal handlers may return to, including those that have switched to another fiber. */
#pragma once

#include "arch/borrow.h"
#include "daemon/inject/borrow/process_memory.h"

struct return_search {
    const struct process_memory *memory;
    struct range code; /* every word in this counts, as a scheduler may save a pc in any form */
    uint64_t deadline;
};

/*
 * Searches all of the process's own memory, and appends each such pc. Some belong to
 * handlers that have long returned. False if there is too much to search.
 */
bool signal_returns_find(const struct return_search *search, address_list *found);
