/*
 * A rule says how to get the caller's registers from a frame's, at one address. It is told in terms
 * of the CFA: the stack pointer as it was just before the call.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "machine/registers.h"

enum {
    WORD_SIZE = 8
};

enum rule_kind {
    RULE_NONE,
    RULE_SIMPLE,        /* the return address is in a slot below the CFA, or in a register */
    RULE_GENERAL,       /* any other that CFI can state */
    RULE_SIGNAL_RETURN, /* the stack pointer is at the interrupted code's saved context */
    RULE_OUTERMOST,
};

enum {
    SLOT_UNCHANGED = 0,
    SLOT_LOST = 1,
};

struct rule {
    uint8_t kind;
    uint8_t base; /* CFA = base + offset */
    uint8_t return_register;
    bool holds_return : 1;  /* the return address is in that register */
    bool indirect : 1;      /* CFA = *(base + pointer_offset) + offset */
    bool inferred : 1;      /* not from CFI, so its result is to be checked */
    bool planted : 1;       /* this return address was put there by no call */
    bool returnable : 1;    /* a function can return here: after a call, or planted */
    bool starts_thread : 1; /* outermost if the system call before it returned 0 */
    bool signal_frame : 1;  /* by its CFI */
    bool loses_sp : 1;      /* its CFA is only a lower bound */
    int32_t offset;         /* of a signal return: the pc's, from its first instruction */
    union {
        struct {
            int16_t pointer_offset;
            uint16_t return_gap;            /* bytes between the return address and the CFA */
            int16_t slots[PRESERVED_COUNT]; /* where each is saved, from the CFA */
        };
        struct { /* borrowed from a table of call frame information */
            const struct cfi_rule *general;
            const uint8_t *expressions;
        };
    };
};

/* Whether the caller was interrupted by a signal, so that its pc is no return address. */
static inline bool rule_interrupts(const struct rule *rule)
{
    return rule->kind == RULE_SIGNAL_RETURN || rule->signal_frame;
}
