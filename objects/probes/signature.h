/* What DWARF says of a function's first arguments, and whether a probe can read them. */
#pragma once

#include <elfutils/libdw.h>

#include "lib/base/error.h"
#include "objects/tables/probe.h"

/* `function` is the subprogram that starts at `entry`, or NULL. The error is a bare reason. */
bool signature_read(struct signature *signature, Dwarf_Die *function, uint64_t entry,
                    const struct probe_query *query, struct error *error);
