/* One running VM. */
#pragma once

#include "daemon/runtimes/beam/bifs.h"
#include "daemon/runtimes/beam/emulator.h"
#include "daemon/runtimes/beam/tails.h"
#include "daemon/runtimes/runtime.h"

/* For something that is there only once the VM has started. */
struct beam_search {
    uint64_t since, next;
};
#include "lib/base/memo.h"

struct beam {
    struct runtime runtime;
    struct object *object; /* retained, and holds `emulator` */
    struct beam_emulator *emulator;
    uint64_t bias;
    struct beam_catalogue catalogue;
    uint64_t refreshed_at;

    bool is_not_understood;
    struct beam_search list_search, offset_search, name_search;

    struct beam_tails tails;
    struct beam_atoms atoms;
    struct beam_bifs bifs;

    MEMO(bool) spins; /* by address */

    /* Of the walk under way. */
    bool is_busy_waiting, is_collecting, has_met_erlang, has_met_bif;
};

static inline struct beam *beam_of(struct runtime *runtime)
{
    return CONTAINER_OF(runtime, struct beam, runtime);
}

/* The operations that walk. */
void beam_begin_walk(struct runtime *runtime, struct walk *walk);
enum step beam_step(struct runtime *runtime, struct walk *walk);
enum step beam_end_walk(struct runtime *runtime, struct walk *walk, enum step last);
