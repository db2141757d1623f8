/*
 * A rule says how to get the caller's registers from a frame's, at one address. It is told in terms
 * of the CFA: the stack pointer as it was just before the call.
 */
#pragma once

#include "arch/x86_64/abi.h"
#include "daemon/unwind/expression.h"

enum rule_kind {
    RULE_NONE,
    RULE_SIMPLE,        /* the return address is just below the CFA */
    RULE_GENERAL,       /* any other that CFI can state */
    RULE_SIGNAL_RETURN, /* the stack pointer is at the interrupted code's saved context */
    RULE_OUTERMOST,
};

enum {
    SLOT_UNCHANGED = 0,
    SLOT_LOST = 1,
};

struct general_rule {
    struct expression cfa;
    struct expression registers[REGISTER_COUNT]; /* empty: unchanged if preserved, else lost */
    bool interrupts;                             /* the caller did not call: its pc is exact */
    Dwarf_Op short_cfa, short_registers[REGISTER_COUNT][3]; /* what those may refer to */
};

struct rule {
    uint8_t kind;
    uint8_t base; /* CFA = base + offset */
    uint8_t return_register;
    bool holds_return : 1;  /* the return address is in that register, as in vfork */
    bool indirect : 1;      /* CFA = *(base + pointer_offset) + offset */
    bool inferred : 1;      /* not from CFI, so its result is to be checked */
    bool planted : 1;       /* this return address was put there by no call */
    bool returnable : 1;    /* a function can return here: after a call, or planted */
    bool starts_thread : 1; /* outermost if the system call before it returned 0 */
    int32_t offset;
    union {
        struct {
            int32_t pointer_offset;
            int16_t slots[PRESERVED_COUNT]; /* where each is saved, from the CFA */
        };
        struct general_rule *general;
    };
};

/* The rule for a function that keeps a frame pointer. */
extern const struct rule frame_pointer_rule;

void rule_deinit(struct rule *rule);

/* Whether the caller was interrupted by a signal, so that its pc is no return address. */
static inline bool rule_interrupts(const struct rule *rule)
{
    return rule->kind == RULE_SIGNAL_RETURN ||
           (rule->kind == RULE_GENERAL && rule->general->interrupts);
}

/* False if the caller's pc or stack pointer cannot be had. */
bool rule_apply(const struct rule *rule, struct frame_view *view, struct registers *caller);
