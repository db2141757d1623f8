/* The little that is read of BEAM's terms and structs. It is the same in OTP 25 to 29. */
#pragma once

#include <linux/types.h>

enum {
    BEAM_POINTER_MASK = 3,
    BEAM_LIST_TAG = 1,
    BEAM_BOXED_TAG = 2,
    BEAM_SMALL_SHIFT = 4,
    BEAM_SUBTAG_MASK = 0x3f, /* of an immediate term, or of a boxed one's first word */
    BEAM_ATOM_TAG = 0x0b,
    BEAM_ATOM_SHIFT = 6,
    BEAM_NIL = 0x3b,
    BEAM_FUN_TAG = 0x14,

    BEAM_REGISTERED_NAME = 32,
    BEAM_DICTIONARY_MASK = 0,
    BEAM_DICTIONARY_SPLIT = 12,
    BEAM_DICTIONARY_SLOTS = 24,
};

/* Two atoms and a plain number. */
struct beam_call {
    __u64 module, function, arity;
};

static inline int beam_is_atom(__u64 term)
{
    return (term & BEAM_SUBTAG_MASK) == BEAM_ATOM_TAG;
}
