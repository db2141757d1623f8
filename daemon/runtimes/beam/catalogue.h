/*
 * Follows BEAM's list of loaded modules, which is GDB's JIT interface. New entries come first. OTP
 * 25 never removes one; later releases free a purged module's, and its addresses are used again.
 */
#pragma once

#include "daemon/core/target_memory.h"
#include "daemon/runtimes/beam/module.h"
#include "daemon/runtimes/jit_map.h"

struct beam_catalogue {
    struct target_memory memory;
    uint64_t descriptor; /* the address of __jit_debug_descriptor; 0 until found */
    const char *object;

    /* Told of each module that is new, the oldest first. */
    void (*notice)(struct beam_catalogue *self, struct beam_module *module);

    struct jit_map jit_map;
    uint64_t read_at;
    uint64_t placed_bytes; /* of the records of all that went into the map */
    uint64_t normal_exit;  /* the return address at the bottom of each Erlang stack; 0 until seen */
    unsigned odd_readings; /* in a row; one may be a change that was under way */
};

void beam_catalogue_deinit(struct beam_catalogue *catalogue);

/* Looks for the descriptor in this memory, which may be just that. It can be told only once its
 * list has an entry. */
bool beam_catalogue_locate(struct beam_catalogue *catalogue, uint64_t start, uint64_t end);

/* Reads the entries that are new. False, and then for good, if their layout is not known. */
bool beam_catalogue_update(struct beam_catalogue *catalogue, uint64_t now);

/* The module that was at `address` at that time, or NULL if that is not certain. */
struct beam_module *beam_catalogue_find(struct beam_catalogue *catalogue, uint64_t address,
                                        uint64_t time);
