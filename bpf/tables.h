/* What the daemon and the program that keeps one table's trie must agree on. */
#pragma once

#include <linux/types.h>

#include "machine/registers.h"

enum {
    MAX_TABLE_STEPS = ARGUMENT_COUNT,
    TABLE_CAPACITY = 1 << 20, /* entries, of all steps together */
};

/* What a probe reads. It travels as the attachment's cookie. */
union probe_plan {
    __u64 cookie;
    struct {
        __u32 serial;             /* of the process and function, whose keys are their own */
        __u32 widths : 24;        /* bytes, in four bits a step, the first lowest; 0 ends them */
        __u32 first_register : 1; /* 1 if the address of the result comes first */
        __u32 awaits_exec : 1;    /* until then the process runs the daemon's code */
    };
};

/* Each only grows, so that any two readings can be subtracted. */
struct table_counts {
    __u64 old[MAX_TABLE_STEPS], new[MAX_TABLE_STEPS];
    __u64 unplaced;
};
