/*
 * The tree of a unit's namespaces, types, functions and inlined calls, in the order of their DIEs.
 * It is built in one pass, so that naming an address reads no DIE that it does not report.
 */
#pragma once

#include <elfutils/libdw.h>

#include "lib/base/intern.h"
#include "lib/base/range.h"
#include "objects/elf/elf_file.h"

struct scope {
    uint64_t position; /* of its DIE in memory */
    uint32_t parent;
    uint32_t end; /* the scope after its last descendant */
    int tag;
    uint32_t first_range, range_count; /* for a body, in `inlined`, once `has_ranges` */
    bool has_ranges;
};

/* What reading address ranges needs to know of the object. */
struct range_reader {
    const struct elf_file *file;
    uint64_t ranges_left; /* many DIEs can share one long list: this bounds the work */
};

/* Appends those that lie in code; the linker moves what it discards to address 0. */
void range_reader_read(struct range_reader *reader, Dwarf_Die *die, uint64_t base, uint32_t owner,
                       range_list *ranges);

/* Scope 0 is the unit, and stands for "none". A body is a function's own code, not inlined. */
struct scopes {
    Dwarf_CU *unit;
    struct range_reader *reader;
    uint64_t base; /* a split unit's, which only its skeleton states */
    VECTOR(struct scope) tree;
    range_list bodies, inlined;
    bool has_origins;
    struct intern_table origins;
    VECTOR(uint64_t) origin_addresses;
};

struct scopes *scopes_read(Dwarf_Die root, uint64_t base, struct range_reader *reader);
void scopes_free(struct scopes *scopes);

Dwarf_Die scopes_die(const struct scopes *scopes, uint32_t scope);
uint32_t scopes_find(const struct scopes *scopes, const Dwarf_Die *die);

uint32_t scopes_body_at(const struct scopes *scopes, uint64_t address);

/* The innermost inlined call at `address`, else the body. */
uint32_t scopes_innermost_at(struct scopes *scopes, uint64_t address);

/* An address in a body of the function that `origin` declares, or 0. */
uint64_t scopes_address_of(struct scopes *scopes, const Dwarf_Die *origin);

/* Follows references of one kind to their end. */
Dwarf_Die die_behind(Dwarf_Die die, unsigned reference);
