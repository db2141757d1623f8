/* What the machine code that GHC emits says about itself. Addresses are in the file's terms. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/range.h"

struct mention {
    uint64_t address; /* within the instruction */
    uint64_t target;
};

typedef VECTOR(struct mention) mention_list;

/* Appends every address of `wanted` that the code may jump to or load. A few are coincidences. */
void ghc_list_mentions(struct cursor code, uint64_t address, struct range wanted,
                       mention_list *mentions);

/*
 * Appends a procedure's runs of instructions, between which lie the tables of its return points.
 * A run's `owner` is 1 if padding follows it, up to the next multiple of 8.
 */
void ghc_list_stretches(struct cursor code, uint64_t address, range_list *stretches);

/*
 * Where a procedure goes on after its checks for room on the stack and the heap. A call that fails
 * one starts again, and a tail call of the function itself may skip them.
 */
uint64_t ghc_skip_checks(struct cursor code, uint64_t address);
