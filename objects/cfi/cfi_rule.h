/* Rules from call frame information, which libdw interprets. */
#pragma once

#include "daemon/unwind/rule.h"

/* RULE_NONE if `frames` is NULL or says nothing. A general rule lasts no longer than `frames`. */
struct rule cfi_rule(Dwarf_CFI *frames, uint64_t address);
