/* The two operations on a process whose threads are all halted. `image` is as of the halt. */
#pragma once

#include "daemon/calls/arena.h"

/*
 * Clears away every footprint but those of `live`, then builds and connects `drafts`. Even after a
 * failure, those with a time in `installed` are in use.
 */
bool surgery_install(struct halt *halt, struct image *image, const arena_list *live,
                     const arena_list *drafts, bool callers, struct error *error);

/* Clears away every footprint. `holds_thread` says that one stays mapped for a thread's sake. */
bool surgery_remove(struct halt *halt, struct image *image, bool *holds_thread,
                    struct error *error);
