/* Reads the names of a VM's atoms, which never change. */
#pragma once

#include "bpf/runtimes/beam_terms.h"
#include "daemon/core/target_memory.h"
#include "lib/base/intern.h"

/* Zeroed, it knows no atom. */
struct beam_atoms {
    uint64_t pages;       /* the VM's table */
    uint64_t text_offset; /* from an atom's pointer to its text */
    uint64_t searched;    /* by `beam_atoms_search` */

    struct intern_table ids;
    VECTOR(char *) names;
};

void beam_atoms_deinit(struct beam_atoms *atoms);

/* Takes `pages` for the table, if it is. */
bool beam_atoms_adopt(struct beam_atoms *atoms, struct target_memory memory, uint64_t pages);

/* NULL if the term is no atom, or cannot be read. It lasts until the next call. */
const char *beam_atoms_name(struct beam_atoms *atoms, struct target_memory memory, uint64_t term);

/* "module:function/arity", to be freed; or NULL. */
char *beam_atoms_function(struct beam_atoms *atoms, struct target_memory memory,
                          struct beam_call function);

/* The atom of that name among those that have not been searched yet, or 0. */
uint64_t beam_atoms_search(struct beam_atoms *atoms, struct target_memory memory, const char *name);
