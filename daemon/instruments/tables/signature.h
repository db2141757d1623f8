/* What DWARF says of a function's first arguments, and whether a probe can read them. */
#pragma once

#include <elfutils/libdw.h>

#include "daemon/instruments/tables/request.h"

struct signature {
    bool described;          /* if not, DWARF was silent and the rest is assumed */
    bool inlined;            /* other copies of the function are part of their callers */
    unsigned first_register; /* 1 if the address of the result is passed first */
    struct parameter {
        char name[64];
        struct argument_type type;
    } parameters[MAX_TABLE_STEPS];
};

/*
 * `function` is the subprogram that starts at `entry`, or NULL. The error is a bare reason, such as
 * "argument 2 (scale) is floating-point".
 */
bool signature_read(struct signature *signature, Dwarf_Die *function, uint64_t entry,
                    const struct table_request *request, struct error *error);
