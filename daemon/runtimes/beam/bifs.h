/* Gives the C functions behind BIFs their Erlang names, from the VM's own table. */
#pragma once

#include "daemon/core/frame.h"
#include "daemon/runtimes/beam/atoms.h"
#include "lib/base/id_map.h"
#include "lib/base/range.h"

/* Zeroed, it knows none. */
struct beam_bifs {
    struct id_map codes; /* by the address of the C function */
};

/* The table is somewhere among `variables`. `object` is the emulator's path. */
void beam_bifs_read(struct beam_bifs *bifs, struct beam_atoms *atoms, struct target_memory memory,
                    struct range variables, const char *object);
void beam_bifs_deinit(struct beam_bifs *bifs);

/* NULL unless a BIF starts there. */
static inline struct code *beam_bifs_at(const struct beam_bifs *bifs, uint64_t address)
{
    return id_map_get(&bifs->codes, address);
}
