/*
 * A process's executable mappings at one moment. The kernel reports no unmapping, so a mapping
 * stays until another takes its place; no sample can land in it meanwhile.
 */
#pragma once

#include "daemon/process/object.h"

struct mapping {
    uint64_t start, end;
    uint64_t bias;         /* address - bias = the address in the object's terms */
    struct object *object; /* never NULL */
};

struct address_space {
    VECTOR(struct mapping) mappings; /* ascending, disjoint; each holds a reference */
};

void address_space_deinit(struct address_space *space);

/* Replaces whatever it overlaps. Retains the object. */
void address_space_insert(struct address_space *space, struct mapping mapping);

/* NULL outside every mapping. Valid until the next insertion. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);

/* Likewise, or else the next one above `address`. */
const struct mapping *address_space_find_from(const struct address_space *space, uint64_t address);

/* The last one that ends at or before `address`; or NULL. Valid likewise. */
const struct mapping *address_space_before(const struct address_space *space, uint64_t address);
