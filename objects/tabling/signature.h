/* What DWARF says of a function's first arguments and its result, and where a stub finds them. */
#pragma once

#include <elfutils/libdw.h>

#include "lib/base/error.h"
#include "objects/tables/table_request.h"

/* `function` is the subprogram that starts at `entry`, or NULL. The error is a bare reason. */
bool signature_read(struct signature *signature, Dwarf_Die *function, uint64_t entry,
                    const struct table_request *request, struct error *error);
