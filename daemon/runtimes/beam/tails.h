/*
 * A function that ends in a call leaves no frame. This puts such functions back between a call and
 * the frame that is found under it: those that every path of tail calls leads through, and a
 * marker that names those which only some do.
 */
#pragma once

#include "daemon/runtimes/beam/catalogue.h"
#include "lib/origin/origin.h"

struct beam_callable {
    struct beam_module *module; /* NULL for none */
    const struct beam_function *function;
};

/* Zero all but the first. */
struct beam_tails {
    struct beam_catalogue *catalogue;

    struct origin_rules *rules;
    VECTOR(struct beam_module *) mine; /* retained; the newest of each name */
    uint64_t size_of_mine;

    /* Forgotten whenever a module is loaded. */
    struct intern_table destination_ids, gap_ids;
    VECTOR(struct beam_callable) destinations;
    VECTOR(frames) gaps;
    VECTOR(struct code *) held;
    bool is_stale;
};

void beam_tails_deinit(struct beam_tails *tails);

/* For each module that the catalogue finds. Returns whether it is mine. */
bool beam_tails_notice(struct beam_tails *tails, struct beam_module *module);

/* Before each series of questions. Frames from earlier answers are then void. */
void beam_tails_begin(struct beam_tails *tails);

/*
 * What lies between the call and `callee`, innermost first. `fun` is the entry of the fun that was
 * called, or 0.
 */
frames beam_tails_between(struct beam_tails *tails, const struct beam_transfer *call, uint64_t fun,
                          struct beam_callable callee);
