/*
 * Debug files from the servers in DEBUGINFOD_URLS, fetched by a helper of their own. A download
 * that outlasts the caller's patience goes on, into libdebuginfod's cache. One thread at a time.
 */
#pragma once

#include "daemon/helper/helper.h"

struct downloads {
    struct debug_source source;
    struct warnings *warnings;
    uint64_t patience; /* for all the files of one round together */
    struct child child;
    bool is_off;
    VECTOR(char *) pending; /* build ids */
};

/* Without that variable it finds nothing, and starts nothing. */
void downloads_init(struct downloads *downloads, struct warnings *warnings, uint64_t patience);
void downloads_deinit(struct downloads *downloads);
