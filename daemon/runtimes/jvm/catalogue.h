/*
 * The methods of one VM, by address. They are read after the sample, and when a class is unloaded
 * its addresses go to other classes. So the catalogue follows the VM's count of unloaded classes:
 * each change begins an epoch, in which every method is read again before it is used.
 */
#pragma once

#include "daemon/runtimes/jvm/method.h"
#include "lib/base/id_map.h"

struct jvm_catalogue {
    const struct jvm_reader *reader;
    struct id_map methods;
    VECTOR(struct code *) retired; /* the walk under way may have frames of these */

    uint64_t counter;    /* its address */
    bool counts_classes; /* or only collections, if the VM keeps no performance counters */
    bool has_ended;      /* so what was last known holds */
    uint64_t epoch, epoch_seen_at, polled_at;
    uint64_t sampled_at;  /* the walk under way */
    uint64_t unloaded_at; /* the last unloading that is known of was before this time */
};

/* For a VM that has started. Borrows `reader`. */
void jvm_catalogue_init(struct jvm_catalogue *catalogue, const struct jvm_reader *reader);
void jvm_catalogue_deinit(struct jvm_catalogue *catalogue);

/* Before the walk of a sample that was taken at `time`. */
void jvm_catalogue_begin_walk(struct jvm_catalogue *catalogue, uint64_t time);

/* Looks for unloading up to this moment, and returns `unloaded_at`. */
uint64_t jvm_catalogue_poll(struct jvm_catalogue *catalogue);

/*
 * The method that is at `address` now, or NULL. `inside` is an address in its ConstMethod, which
 * holds the bytecode. The result lasts until the next walk begins; compare its `since`.
 */
struct jvm_method *jvm_catalogue_find(struct jvm_catalogue *catalogue, uint64_t address,
                                      uint64_t inside);

/* Likewise, for a caller that knows no such address. */
struct jvm_method *jvm_catalogue_find_any(struct jvm_catalogue *catalogue, uint64_t address);

/* Takes over a reference, and keeps it until the next walk begins. */
void jvm_catalogue_retire(struct jvm_catalogue *catalogue, struct code *code);

/* Between walks: forgets the methods that have not been used since `time`. */
void jvm_catalogue_trim(struct jvm_catalogue *catalogue, uint64_t time);
