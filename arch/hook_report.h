/* What a hook in the target tells BPF when it rings the bell. See hooks.h. */
#pragma once

#include <linux/types.h>

#include "machine/registers.h"

enum allocation_kind {
    ALLOCATION_BLOCK,
    ALLOCATION_UNTRACKED, /* a block whose release the target has no room to watch for */
    ALLOCATION_MANAGED,   /* on a runtime's own heap, so it has no address */
    ALLOCATION_MAPPING,
    ALLOCATION_REMAPPED,

    /* These need no stack. */
    ALLOCATION_FREED,
    ALLOCATION_RESIZING,    /* freed, unless the next kind follows */
    ALLOCATION_NOT_RESIZED, /* realloc failed */
    ALLOCATION_UNMAPPED,
};

struct allocation_facts {
    __u64 kind;
    __u64 address, size;
    __u64 period; /* it was chosen with the chance 1 - exp(-size / period) */
    __u64 old_address, old_size;
};

struct hook_report {
    __u64 registers[REGISTER_COUNT]; /* at the site */
    struct allocation_facts facts;
};
