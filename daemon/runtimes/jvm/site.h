/* Which methods, inlined into each other, an address of a compiled method belongs to. */
#pragma once

#include "daemon/runtimes/jvm/blob.h"
#include "daemon/runtimes/jvm/catalogue.h"

struct jvm_scope {
    struct jvm_method *method; /* retained */
    uint32_t line;
};

/* The code of a frame, whose address is 0. */
struct jvm_site {
    struct code code;
    uint64_t since;                  /* the latest of its methods' */
    VECTOR(struct jvm_scope) scopes; /* innermost first */
};

/* What the instructions say about an address at which a thread may not have been making a call. */
struct jvm_spot {
    struct hotspot_way way;
    uint64_t scope;
};

/* The scope that the compiler noted at this very address, as it does after a Java call; or 0. */
uint64_t jvm_noted_scope(const struct jvm_blob *blob, uint64_t pc);

/* It belongs to the blob. */
struct jvm_spot *jvm_spot_at(struct jvm_blob *blob, uint64_t pc);

/* Scope 0 is the compiled method itself. NULL if its methods cannot be read. The blob's too. */
struct jvm_site *jvm_site_of(struct jvm_catalogue *catalogue, struct jvm_blob *blob,
                             uint64_t scope);
