/*
 * An object's call frame information with its programs already run: for each stretch of code, where
 * the caller's registers are. They are told in terms of the CFA, the stack pointer before the call.
 */
#pragma once

#include "arch/arch.h"
#include "lib/base/bytes.h"

/* In the order in which they are tried. */
enum cfi_source {
    CFI_EH_FRAME,
    CFI_DEBUG_FRAME, /* the object's, or else its debug file's */
    CFI_SOURCE_COUNT,
};

enum cfi_place {
    CFI_UNCHANGED,
    CFI_UNDEFINED,  /* for the pc: there is no caller */
    CFI_LOST,       /* somewhere that this table cannot express */
    CFI_AT_CFA,     /* in memory, `offset` from the CFA */
    CFI_FROM_CFA,   /* it is the CFA plus `offset` */
    CFI_REGISTER,   /* it is register `base` plus `offset` */
    CFI_EXPRESSION, /* it is the value of the `size` bytes at `offset` in the table's expressions */
    CFI_AT_EXPRESSION,
    CFI_PLACE_COUNT,
};

struct cfi_location {
    uint8_t place, base;
    uint16_t size;
    int32_t offset;
};

struct cfi_rule {
    struct cfi_location cfa, registers[REGISTER_COUNT];
    uint64_t interrupts; /* the caller did not call: a signal came, and its pc is exact */
};

/* Zeroed, it is empty. It owns nothing. */
struct cfi_table {
    uint64_t base;
    size_t row_count, rule_count, expression_size;
    const uint64_t *rows; /* ascending */
    const struct cfi_rule *rules;
    const uint8_t *expressions;
};

/* Rules count from 1 here, and 0 is for code that has none. A row holds until the next one. */
static inline uint64_t cfi_row(uint32_t offset_from_base, uint32_t rule)
{
    return (uint64_t)offset_from_base << 32 | rule;
}

void cfi_table_write(const struct cfi_table *table, byte_vector *bytes);

/* Borrows the bytes, which are aligned. After a failure the table is empty. */
bool cfi_table_read(struct cfi_table *table, struct cursor bytes);

/* NULL where the table says nothing. */
const struct cfi_rule *cfi_table_find(const struct cfi_table *table, uint64_t address);
